#include "frontend/spelling.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/QualTypeNames.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringExtras.h>

#include <array>

namespace tile2cu::frontend {
namespace {

/// Clang prints a template's integers without a suffix, and those above the largest signed one draw a warning.
std::string with_unsigned_suffixes(std::string type) {
  constexpr const char* kDigits = "0123456789";
  for (size_t at = type.find_first_of(kDigits); at != std::string::npos; at = type.find_first_of(kDigits, at)) {
    const size_t end = std::min(type.find_first_not_of(kDigits, at), type.size());
    const bool stands_alone = at > 0 && llvm::StringRef("< ").contains(type[at - 1]) && end < type.size() &&
                              llvm::StringRef(",>").contains(type[end]);
    int64_t number = 0;
    if (stands_alone && llvm::StringRef(type).slice(at, end).getAsInteger(10, number)) type.insert(end, "U");
    at = end;
  }
  return type;
}

clang::PrintingPolicy policy_for(const clang::ASTContext& context) {
  clang::PrintingPolicy policy = context.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  policy.FullyQualifiedName = true;
  policy.UsePreferredNames = false;
  return policy;
}

/// The library's global names, such as `size_t` and `__half`, cannot be hidden by those of generated code.
std::string spell_name(const clang::NamedDecl& decl) {
  const bool is_safe = decl.getDeclContext()->getRedeclContext()->isTranslationUnit() &&
                       decl.getASTContext().getSourceManager().isInSystemHeader(decl.getLocation());
  return (is_safe ? "" : "::") + qualified_name(decl);
}

std::string spell_unqualified(clang::QualType type, const clang::ASTContext& context) {
  const auto* alias = type->getAs<clang::TypedefType>();
  if (alias && alias->getDecl()->getDeclContext()->getRedeclContext()->isFileContext() &&
      context.hasSameType(alias->desugar(), type)) {
    return spell_name(*alias->getDecl());
  }
  const clang::TagDecl* tag = type->getAsTagDecl();
  if (tag && tag->getIdentifier() && tag->getDeclContext()->getRedeclContext()->isFileContext() &&
      !llvm::isa<clang::ClassTemplateSpecializationDecl>(tag)) {
    return spell_name(*tag);
  }
  return with_unsigned_suffixes(clang::TypeName::getFullyQualifiedName(
      type.getCanonicalType().getUnqualifiedType(), context, policy_for(context), /*WithGlobalNsPrefix=*/true));
}

std::string spell_integer(const llvm::APSInt& value, clang::QualType type, const std::string& type_name,
                          const clang::ASTContext& context) {
  if (type->isBooleanType()) return value.getBoolValue() ? "true" : "false";
  if (const auto* enumeration = type->getAsEnumDecl()) {
    for (const clang::EnumConstantDecl* constant : enumeration->enumerators()) {
      if (llvm::APSInt::isSameValue(constant->getInitVal(), value)) return type_name + "::" + constant->getName().str();
    }
  }
  // The most negative value has no literal of its own type.
  if (value.isSigned() && value.isMinSignedValue()) {
    return "static_cast<" + type_name + ">(" +
           llvm::toString(value + llvm::APSInt(llvm::APInt(value.getBitWidth(), 1), false), 10) + " - 1)";
  }
  const auto suffixes = std::to_array<std::pair<clang::QualType, const char*>>({{context.IntTy, ""},
                                                                                {context.UnsignedIntTy, "u"},
                                                                                {context.LongTy, "l"},
                                                                                {context.UnsignedLongTy, "ul"},
                                                                                {context.LongLongTy, "ll"},
                                                                                {context.UnsignedLongLongTy, "ull"}});
  for (const auto& [suffixed, suffix] : suffixes) {
    if (context.hasSameUnqualifiedType(type, suffixed)) return llvm::toString(value, 10) + suffix;
  }
  return "static_cast<" + type_name + ">(" + llvm::toString(value, 10) + ")";
}

/// Exact, which Clang's own printing is not.
std::string spell_float(const llvm::APFloat& value, const std::string& type_name) {
  llvm::SmallString<32> digits;
  value.toString(digits, /*FormatPrecision=*/0, /*FormatMaxPadding=*/0);
  if (value.isInfinity()) digits = value.isNegative() ? "-__builtin_inf()" : "__builtin_inf()";
  if (value.isNaN()) digits = "__builtin_nan(\"\")";
  return ("static_cast<" + type_name + ">(" + digits + ")").str();
}

}  // namespace

std::optional<std::string> spell_value(const clang::APValue& value, clang::QualType type,
                                       const clang::ASTContext& context) {
  const auto type_name = spell(type.getUnqualifiedType(), context);
  if (!type_name) return std::nullopt;
  if (value.isInt()) return spell_integer(value.getInt(), type, *type_name, context);
  if (value.isFloat()) return spell_float(value.getFloat(), *type_name);
  std::vector<std::optional<std::string>> parts;
  if (value.isArray()) {
    const clang::QualType element = context.getAsArrayType(type)->getElementType();
    for (unsigned index = 0; index < value.getArrayInitializedElts(); ++index) {
      parts.push_back(spell_value(value.getArrayInitializedElt(index), element, context));
    }
  } else if (const auto* record = type->getAsCXXRecordDecl(); value.isStruct() && record->isAggregate()) {
    for (const auto [index, base] : llvm::enumerate(record->bases())) {
      parts.push_back(spell_value(value.getStructBase(index), base.getType(), context));
    }
    for (const clang::FieldDecl* field : record->fields()) {
      parts.push_back(spell_value(value.getStructField(field->getFieldIndex()), field->getType(), context));
    }
  } else {
    return value.isStruct() && record->isEmpty() ? std::optional(*type_name + "{}") : std::nullopt;
  }
  if (llvm::is_contained(parts, std::nullopt)) return std::nullopt;
  const std::string list = llvm::join(llvm::make_pointee_range(parts), ", ");
  return (value.isArray() ? "" : *type_name) + "{" + list + "}";
}

std::string qualified_name(const clang::NamedDecl& decl) {
  std::string name;
  llvm::raw_string_ostream stream(name);
  decl.printQualifiedName(stream, policy_for(decl.getASTContext()));
  return name;
}

std::optional<std::string> spell(clang::QualType type, const clang::ASTContext& context) {
  if (type.getCanonicalType()->hasUnnamedOrLocalType()) return std::nullopt;
  const std::string qualifiers =
      std::string(type.isConstQualified() ? "const " : "") + (type.isVolatileQualified() ? "volatile " : "");
  if (type->isPointerType()) {
    const auto pointee = spell(type->getPointeeType(), context);
    if (!pointee) return std::nullopt;
    return llvm::StringRef(*pointee + "* " + qualifiers).rtrim().str();
  }
  const std::string name = spell_unqualified(type.getUnqualifiedType(), context);
  return qualifiers + (type->isArrayType() || type->isFunctionType() ? "::std::type_identity_t<" + name + ">" : name);
}

std::optional<std::string> spell(const clang::TemplateArgument& argument, const clang::ASTContext& context) {
  using clang::TemplateArgument;
  switch (argument.getKind()) {
    case TemplateArgument::Type:
      return spell(argument.getAsType(), context);
    case TemplateArgument::Integral:
      return spell_value(clang::APValue(argument.getAsIntegral()), argument.getIntegralType(), context);
    case TemplateArgument::StructuralValue:
      return spell_value(argument.getAsStructuralValue(), argument.getStructuralValueType(), context);
    case TemplateArgument::Template:
      return spell_name(*argument.getAsTemplate().getAsTemplateDecl());
    case TemplateArgument::NullPtr: {
      const auto type = spell(argument.getNullPtrType(), context);
      return type ? std::optional("static_cast<" + *type + ">(nullptr)") : std::nullopt;
    }
    case TemplateArgument::Declaration: {
      const clang::ValueDecl* decl = argument.getAsDecl();
      if (const auto* object = llvm::dyn_cast<clang::TemplateParamObjectDecl>(decl)) {
        return spell_value(object->getValue(), object->getType(), context);
      }
      if (const auto* function = llvm::dyn_cast<clang::FunctionDecl>(decl)) return spell_address(*function);
      return (argument.getParamTypeForDecl()->isPointerType() && !decl->getType()->isArrayType() ? "&" : "") +
             spell_name(*decl);
    }
    default:
      return std::nullopt;
  }
}

std::optional<std::string> spell_pointer_to(const clang::FunctionDecl& function) {
  const clang::ASTContext& context = function.getASTContext();
  const auto result = spell(function.getReturnType(), context);
  if (!result) return std::nullopt;
  std::vector<std::string> parameters;
  for (const clang::ParmVarDecl* parameter : function.parameters()) {
    const auto type = spell(parameter->getType().getUnqualifiedType(), context);
    if (!type) return std::nullopt;
    parameters.push_back(*type);
  }
  return *result + " (*)(" + llvm::join(parameters, ", ") + ")";
}

std::optional<std::string> spell_address(const clang::FunctionDecl& function) {
  const auto type = spell_pointer_to(function);
  if (!type) return std::nullopt;
  std::string name = "::" + qualified_name(function);
  if (const clang::TemplateArgumentList* list = function.getTemplateSpecializationArgs()) {
    std::vector<std::string> arguments;
    // What follows a pack can only be deduced.
    const auto* pack = llvm::find_if(list->asArray(), [](const clang::TemplateArgument& argument) {
      return argument.getKind() == clang::TemplateArgument::Pack;
    });
    for (const clang::TemplateArgument& argument : flatten(list->asArray().take_front(pack - list->data() + 1))) {
      const auto text = spell(argument, function.getASTContext());
      if (!text) return std::nullopt;
      arguments.push_back(*text);
    }
    name += "<" + llvm::join(arguments, ", ") + ">";
  }
  return "static_cast<" + *type + ">(" + name + ")";
}

std::vector<clang::TemplateArgument> flatten(llvm::ArrayRef<clang::TemplateArgument> arguments) {
  std::vector<clang::TemplateArgument> flat;
  for (const clang::TemplateArgument& argument : arguments) {
    const bool is_pack = argument.getKind() == clang::TemplateArgument::Pack;
    llvm::append_range(flat, is_pack ? argument.pack_elements() : llvm::ArrayRef(argument));
  }
  return flat;
}

}  // namespace tile2cu::frontend
