// Turns one instantiation of a tile kernel into tile IR.
#pragma once

#include <memory>

#include "ir/kernel.h"

namespace clang {
class ASTContext;
class FunctionDecl;
}  // namespace clang

namespace tile2cu::frontend {

struct LowerOptions {
  /// Refuse what NVIDIA's compiler does not accept.
  bool strict = false;
};

/// Reports a broken rule through the context's diagnostics engine, and then returns null. Deep programs need a
/// large stack.
std::unique_ptr<ir::Kernel> lower_kernel(clang::ASTContext& context, const clang::FunctionDecl& instance,
                                         const ir::Target& target, const LowerOptions& options);

}  // namespace tile2cu::frontend
