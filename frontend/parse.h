// Runs Clang on a tile program.
#pragma once

#include <clang/Frontend/ASTUnit.h>
#include <clang/Lex/PPCallbacks.h>

#include <functional>
#include <memory>

#include "frontend/parse_options.h"
#include "ir/target/target.h"

namespace tile2cu::frontend {

using MakeObserver = std::function<std::unique_ptr<clang::PPCallbacks>(clang::Preprocessor&)>;

/// Null after errors. Diagnostics go to standard error, also those reported later through the unit.
std::unique_ptr<clang::ASTUnit> parse(const ParseOptions& options, const ir::Target& target,
                                      const MakeObserver& make_observer = {});

/// Whether an error has been printed for this unit.
bool has_errors(const clang::ASTUnit& unit);
bool skipped_kernel_calls(const clang::ASTUnit& unit);

}  // namespace tile2cu::frontend
