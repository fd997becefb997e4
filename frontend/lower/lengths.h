// Finds how the program spells the lengths of the tiles that it makes.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/Expr.h>

#include "ir/kernel.h"

namespace tile2cu::frontend {

class LengthNames {
 public:
  LengthNames(const clang::ASTContext& context, ir::Signature& signature) : context_(context), signature_(signature) {}

  /// From here on, the parameters of the user's `function` stand for what `call` passes.
  void note_call(const clang::CallExpr& call, const clang::FunctionDecl& function);
  /// Names the lengths of a tile that is made for `call`, after the shape that is written in the call, or where one
  /// of its views was declared.
  void name(ir::Type& tile, const clang::CallExpr& call);

 private:
  /// The expressions of a shape's lengths.
  using Written = llvm::SmallVector<const clang::Expr*, 4>;
  struct Search;
  struct Spelling;

  std::optional<int64_t> value_of(const clang::Expr& expression) const;
  /// Empty unless it is sums, products and quotients of numbers and of the user's constants.
  std::optional<Spelling> spell(const clang::Expr& expression, int depth);

  const clang::ASTContext& context_;
  ir::Signature& signature_;
  /// By the parameter of a function or of a template.
  llvm::DenseMap<const clang::Decl*, clang::TemplateArgument> passed_;
};

}  // namespace tile2cu::frontend
