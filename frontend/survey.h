// Finds the kernels of a parsed program, and everything else that its translation has to change.
#pragma once

#include <llvm/ADT/SetVector.h>

#include <string>
#include <vector>

namespace clang {
class ASTContext;
class CallExpr;
class CUDAKernelCallExpr;
class Decl;
class DeclRefExpr;
class FunctionDecl;
class NamedDecl;
class VarDecl;
}  // namespace clang

namespace tile2cu::frontend {

struct Survey {
  /// Tile kernels as they are written: declarations, definitions, templates and explicit specialisations.
  llvm::SetVector<const clang::FunctionDecl*> kernels;
  /// The tile kernels to compile: definitions that are not templates, and instantiations.
  llvm::SetVector<const clang::FunctionDecl*> instances;
  /// Of any kind of kernel. A launch in a template appears for the template and for each instantiation.
  llvm::SetVector<const clang::CUDAKernelCallExpr*> launches;
  /// Calls of tile kernels that are neither launches nor in device code.
  llvm::SetVector<const clang::CallExpr*> calls_from_host;
  /// Mentions of a kernel of any kind, other than to launch it.
  llvm::SetVector<const clang::DeclRefExpr*> addresses;
  /// Mentions of functions that have their template arguments written out.
  std::vector<const clang::DeclRefExpr*> specialised;
  /// Definitions, as they are written, of functions that run only on the device.
  llvm::SetVector<const clang::FunctionDecl*> device_functions;
  /// As they are written.
  llvm::SetVector<const clang::VarDecl*> shared_variables;
  /// Mentions of those declared outside functions.
  llvm::SetVector<const clang::DeclRefExpr*> global_shared_uses;
  /// Functions and variables marked `__tile__`.
  std::vector<const clang::NamedDecl*> tile_entities;
  /// What has the cluster attribute.
  std::vector<const clang::NamedDecl*> clustered;
  /// The names of functions, and of what using-declarations bring, at global scope.
  std::vector<std::string> global_functions;
};

/// Looks at everything outside system headers.
Survey survey(clang::ASTContext& context);

bool is_tile_kernel(const clang::Decl& decl);

}  // namespace tile2cu::frontend
