// What a lambda takes from the scopes around it, for a definition at the end of the file.
#pragma once

#include <clang/AST/DeclCXX.h>
#include <llvm/ADT/StringSet.h>

namespace tile2cu::frontend {

struct LambdaScope {
  /// These reopen and close its namespaces. The qualifier, such as `::image::`, reaches into them.
  std::string opening, closing, qualifier;
  /// Template parameters, constants, aliases and using-declarations of the functions and classes around it, and
  /// using-declarations for the names that mean something else at the end of the file.
  std::string declarations;
  /// The definition needs a named namespace of its own.
  bool needs_namespace = false;
  /// The names that those declare. A capture of such a name is a constant, and needs no passing.
  llvm::StringSet<> declared;
};

/// `names` are those that the lambda's text mentions. Refuses what cannot be declared again.
LambdaScope read_scope(const clang::CXXRecordDecl& closure, const llvm::StringSet<>& names);

/// Refuses a type that only a function's body can name.
std::string spell_or_refuse(clang::QualType type, const clang::NamedDecl& user, clang::SourceLocation where);

}  // namespace tile2cu::frontend
