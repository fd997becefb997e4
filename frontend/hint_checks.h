// Finds the hints that are wrong as they are written: misspelt, misplaced, out of range or overridden.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <vector>

#include "ir/base/diagnostics.h"
#include "ir/target/target.h"

namespace clang {
class ASTContext;
}

namespace tile2cu::frontend {

/// Gives a warning for each. Those in a template come once for each instantiation.
std::vector<ir::Diagnostic> check_hints(clang::ASTContext& context, llvm::ArrayRef<const ir::Target*> targets);

}  // namespace tile2cu::frontend
