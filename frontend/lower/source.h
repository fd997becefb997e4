// What lowering reads from the program besides its meaning: whose code it is, its text and its hints.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/Expr.h>

#include <map>

#include "ir/kernel.h"

namespace tile2cu::frontend {

/// What follows `prefix` in the first annotation that starts with it.
std::optional<llvm::StringRef> annotation_after(const clang::Decl& declaration, llvm::StringRef prefix);
bool has_annotation(const clang::Decl& declaration, llvm::StringRef annotation);

/// In `tile2cu`.
bool is_extension_code(const clang::Decl& declaration);
/// In `cuda::tiles` or `tile2cu`.
bool is_language_code(const clang::Decl& declaration);
/// Not the language's, the toolkit's or the standard library's.
bool is_user_code(const clang::Decl& declaration);

/// The first variable that holds a lambda, or "".
std::string variable_name(const clang::CXXRecordDecl& closure);
/// The first overloaded call `function(...)` in the code.
const clang::FunctionDecl* call_operator_in(const clang::Stmt* code);

/// Whether its body is one expression, or the `return` of one.
bool is_one_expression(const clang::FunctionDecl& function);

/// The statement as written, or the head of a loop or a branch.
ir::Statement describe(const clang::ASTContext& context, const clang::Stmt& statement);
ir::Statement describe(const clang::ASTContext& context, clang::SourceLocation where, std::string text);

/// A statement with all its attributes, those before a `#pragma unroll` and those after it.
struct Attributed {
  explicit Attributed(const clang::Stmt& outermost);
  bool is_loop() const;

  const clang::Stmt* statement;
  llvm::SmallVector<const clang::Attr*> attributes;
};

struct SourceHint {
  int64_t value;
  clang::SourceLocation where;
};

/// One `key = value` of a hint.
struct WrittenHint {
  const clang::Expr *arch, *key, *value;

  llvm::StringRef name() const;
};

std::vector<WrittenHint> written_hints(llvm::ArrayRef<const clang::Attr*> attributes);
/// Empty unless the expression is an integer constant.
std::optional<int64_t> hint_number(const clang::ASTContext& context, const clang::Expr& expression);

/// The valid hints for one architecture, which override those for all.
std::map<std::string, SourceHint> read_hints(const clang::ASTContext& context,
                                             llvm::ArrayRef<const clang::Attr*> attributes, int arch);

void warn_at(ir::Kernel& kernel, const clang::ASTContext& context, clang::SourceLocation where,
             const std::string& message);

}  // namespace tile2cu::frontend
