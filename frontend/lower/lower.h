// Turns one instantiation of a tile kernel into tile IR.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "ir/kernel.h"

namespace clang {
class ASTContext;
class FunctionDecl;
class Preprocessor;
}  // namespace clang

namespace tile2cu::frontend {

/// Where an object lies whose address is needed.
enum class Placement : uint8_t { table, shared_array };

struct LowerOptions {
  /// Refuse what NVIDIA's compiler does not accept.
  bool strict = false;
  /// A host compiler will read the output.
  bool on_cpu = false;
  bool line_directives = false;
  /// Of the parse. It knows the macros that ordinary CUDA in tile code uses.
  clang::Preprocessor* preprocessor = nullptr;
  /// The names that have been given to such code in any kernel of the program, each with the text that it stands for.
  std::map<std::string, std::string>* routine_names = nullptr;
  /// What earlier attempts at the kernel have found, by the variable or the expression of a temporary.
  std::map<const void*, Placement> placements;
};

/// Reports a broken rule through the context's diagnostics engine, and then returns null. Deep programs need a
/// large stack.
std::unique_ptr<ir::Kernel> lower_kernel(clang::ASTContext& context, const clang::FunctionDecl& instance,
                                         const ir::Target& target, const LowerOptions& options);

}  // namespace tile2cu::frontend
