// Most of a small program's time would go to CUDA's headers and the language's. They are precompiled into the cache, in
// a form that programs with other macros and include folders share.
#pragma once

#include <clang/Frontend/CompilerInvocation.h>
#include <clang/Lex/Preprocessor.h>

#include <set>

#include "frontend/parse_options.h"
#include "ir/target/target.h"

namespace tile2cu::frontend {

/// Puts them in the place of the invocation's prelude, unless the program's flags would change what they mean. If
/// nothing is read before the main file, they also hold the slow headers that it starts with.
void use_precompiled_headers(clang::CompilerInvocation& invocation, const ParseOptions& options,
                             const ir::Target& target, bool is_main_file_first);

/// The real paths of the files that a parse has got from them.
std::set<std::string> precompiled_files(const clang::Preprocessor& preprocessor);

}  // namespace tile2cu::frontend
