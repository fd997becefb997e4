// Spells the program's types and constants so that they mean the same at the end of its file.
#pragma once

#include <clang/AST/APValue.h>
#include <clang/AST/Type.h>

#include <optional>
#include <string>
#include <vector>

namespace tile2cu::frontend {

/// In a form that a name may follow. Empty for types that only a function's body can name.
std::optional<std::string> spell(clang::QualType type, const clang::ASTContext& context);

/// Not for packs. A value keeps its type.
std::optional<std::string> spell(const clang::TemplateArgument& argument, const clang::ASTContext& context);

/// Empty unless it is a number, or an array or an aggregate of such values.
std::optional<std::string> spell_value(const clang::APValue& value, clang::QualType type,
                                       const clang::ASTContext& context);

/// With namespaces, but for unnamed ones, and without a leading `::`.
std::string qualified_name(const clang::NamedDecl& decl);

/// The function's type as a pointer: `void (*)(float*, int)`.
std::optional<std::string> spell_pointer_to(const clang::FunctionDecl& function);

/// An expression that picks this overload and instantiation.
std::optional<std::string> spell_address(const clang::FunctionDecl& function);

/// With packs expanded.
std::vector<clang::TemplateArgument> flatten(llvm::ArrayRef<clang::TemplateArgument> arguments);

}  // namespace tile2cu::frontend
