// How Clang is set up to read a tile program, or the headers that are precompiled for one.
#pragma once

#include <clang/AST/ASTConsumer.h>
#include <clang/Frontend/CompilerInvocation.h>

#include "frontend/parse_options.h"
#include "ir/target/target.h"

namespace tile2cu::frontend {

/// It includes CUDA's headers and tile2cu's prelude, and then the files that the flags name. Null after errors.
std::shared_ptr<clang::CompilerInvocation> make_invocation(const ParseOptions& options, const ir::Target& target,
                                                           clang::DiagnosticsEngine& diagnostics);

/// The place in the invocation's forced includes at which those of the flags start.
std::vector<std::string>::iterator end_of_prelude(clang::CompilerInvocation& invocation);

void add_file_in_memory(clang::CompilerInvocation& invocation, llvm::StringRef name, llvm::StringRef text);

std::unique_ptr<clang::ASTConsumer> make_consumer(const clang::SourceManager& sources, const OutputCompiler& compiler);

}  // namespace tile2cu::frontend
