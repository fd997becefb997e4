// At the end of the file, more declarations are in sight than where a lambda stands. These keep its names to what
// they meant there.
#pragma once

#include <clang/AST/DeclCXX.h>
#include <clang/AST/Expr.h>
#include <llvm/ADT/SetVector.h>

#include <string>

namespace tile2cu::frontend {

/// C++'s lookup of names in namespaces, from a lambda.
class LambdaLookup {
 public:
  explicit LambdaLookup(const clang::CXXRecordDecl& closure);

  /// Of a using-directive in a function around the lambda.
  void nominate(const clang::NamespaceDecl& space) { nominated_.push_back(&space); }

  /// Declarations that give the name its old meaning; empty if it keeps that anyway. Refuses if there are none.
  std::string restore(clang::DeclarationName name) const;
  /// Whether the unnamed namespace beside the lambda has the name. From inside, that would hide other overloads.
  bool is_in_unnamed_namespace(clang::DeclarationName name) const;
  /// Refuses an expression for which a later declaration might be chosen, such as a better overload.
  void require_same_choice(const clang::Expr& expression) const;

 private:
  using Found = llvm::SmallSetVector<const clang::NamedDecl*, 4>;
  using Namespaces = llvm::SmallSetVector<const clang::DeclContext*, 4>;

  bool is_later(const clang::Decl& declaration) const;
  void add_members(const clang::DeclContext& space, clang::DeclarationName name, bool at_end, Found& found) const;
  void add_nominated(const clang::DeclContext& space, bool at_end, Namespaces& spaces) const;
  Found unqualified(clang::DeclarationName name, bool at_end) const;
  /// At the end of the file.
  Found qualified(const clang::DeclContext& space, clang::DeclarationName name) const;
  /// `qualifier` is null for a name without one, and `callee` for a built-in operator.
  void require_no_rival(clang::DeclarationName name, const clang::DeclContext* qualifier,
                        const clang::FunctionDecl* callee, llvm::ArrayRef<const clang::Expr*> arguments,
                        clang::SourceLocation where) const;

  const clang::CXXRecordDecl& closure_;
  const clang::ASTContext& context_;
  /// Around the lambda, innermost first.
  std::vector<const clang::DeclContext*> scopes_;
  std::vector<const clang::DeclContext*> nominated_;
};

}  // namespace tile2cu::frontend
