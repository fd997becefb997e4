// What Clang can tell about values before the kernel runs.
#pragma once

#include <clang/AST/Expr.h>

#include "frontend/lower/types.h"

namespace tile2cu::frontend {

/// A number for each cell of an object.
using Numbers = llvm::SmallVector<ir::Constant, 1>;

/// Remembers its answers, so that each expression is looked at once however often it is inlined.
class Constants {
 public:
  Constants(clang::ASTContext& context, Types& types) : context_(context), types_(types) {}

  /// Empty unless the prvalue is constant, and holds no tile and no pointer but null.
  std::optional<Numbers> of(const clang::Expr& expression);
  std::optional<Numbers> of(const clang::APValue& value, clang::QualType type);
  /// Whether the function does nothing with its scalar variable but read it.
  bool is_only_read(const clang::VarDecl& variable, const clang::FunctionDecl& function);

 private:
  bool may_be_constant(const clang::Stmt& node);
  bool flatten(const clang::APValue& value, clang::QualType type, llvm::MutableArrayRef<ir::Constant> cells);
  void find_modified(const clang::Stmt* node);

  clang::ASTContext& context_;
  Types& types_;
  llvm::DenseMap<const clang::Stmt*, bool> plausible_;
  llvm::DenseMap<const clang::Expr*, std::optional<Numbers>> results_;
  llvm::DenseSet<const clang::Decl*> searched_functions_, modified_variables_;
};

}  // namespace tile2cu::frontend
