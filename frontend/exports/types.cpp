#include "frontend/exports/types.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Support/Regex.h>

#include "frontend/spelling.h"
#include "ir/base/text.h"

namespace tile2cu::frontend::exports {
namespace {

using Specialization = clang::ClassTemplateSpecializationDecl;

const Specialization* as_instance_of(clang::QualType type, llvm::StringRef name) {
  const auto* instance = llvm::dyn_cast_or_null<Specialization>(type->getAsCXXRecordDecl());
  return instance && qualified_name(*instance->getSpecializedTemplate()) == "cuda::tiles::" + name.str() ? instance
                                                                                                         : nullptr;
}

/// A `ct::tensor_span`, or a class that adds no data to one, as `tx::span` does.
const Specialization* as_span(clang::QualType type) {
  if (const Specialization* span = as_instance_of(type, "tensor_span")) return span;
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  return record->field_empty() && record->getNumBases() == 1 ? as_span(record->bases_begin()->getType()) : nullptr;
}

bool holds_axes(clang::QualType type) { return as_instance_of(type, "extents") || as_instance_of(type, "strides"); }

struct Field {
  clang::QualType type;
  int64_t offset = 0;
};

/// Of the record or its bases.
std::optional<Field> find_field(const clang::CXXRecordDecl& record, llvm::StringRef name, int64_t offset) {
  const clang::ASTRecordLayout& layout = record.getASTContext().getASTRecordLayout(&record);
  for (const clang::FieldDecl* field : record.fields()) {
    if (field->getName() != name) continue;
    return Field{field->getType(), offset + static_cast<int64_t>(layout.getFieldOffset(field->getFieldIndex()) / 8)};
  }
  for (const clang::CXXBaseSpecifier& base : record.bases()) {
    const clang::CXXRecordDecl* inner = base.getType()->getAsCXXRecordDecl();
    if (auto found = find_field(*inner, name, offset + layout.getBaseClassOffset(inner).getQuantity())) return found;
  }
  return std::nullopt;
}

std::string integer_name(clang::QualType type, const std::string& number) {
  static const llvm::Regex kInC("^(u?int(8|16|32|64|ptr)_t|size_t|ptrdiff_t)$");
  for (const auto* alias = type->getAs<clang::TypedefType>(); alias;
       alias = alias->desugar()->getAs<clang::TypedefType>()) {
    if (kInC.match(alias->getDecl()->getName())) return alias->getDecl()->getName().str();
  }
  const bool is_in_c = type->isCharType() || !type->isAnyCharacterType();
  return is_in_c ? type.getCanonicalType().getUnqualifiedType().getAsString() : number + "_t";
}

}  // namespace

Type TypeReader::read(clang::QualType type, const std::string& place) {
  if (const auto* enumeration = type->getAsEnumDecl()) return read(enumeration->getIntegerType(), place);
  if (auto scalar = read_scalar(type)) return *scalar;
  if (type->isObjectPointerType() || type->isVoidPointerType()) return read_pointer(type->getPointeeType());
  if (const clang::ConstantArrayType* array = context_.getAsConstantArrayType(type)) {
    return read_array(array->getElementType(), array->getSExtSize(), place);
  }
  const clang::CXXRecordDecl* declaration = type->getAsCXXRecordDecl();
  if (!declaration || !declaration->hasDefinition()) throw Unsupported{"the type '" + type.getAsString() + "'"};
  if (declaration->isUnion()) throw Unsupported{"a union"};
  if (as_instance_of(type, "tile")) throw Unsupported{"a tile"};
  if (!type.isTriviallyCopyableType(context_)) throw Unsupported{"a class that is not trivially copyable"};

  const clang::Type* key = type.getCanonicalType().getTypePtr();
  if (records_.contains(key)) return records_[key];
  Type record{.kind = Type::Kind::record, .c_name = name_struct(type, place)};
  const Specialization* span = as_span(type);
  if (holds_axes(type)) {
    add_axes(record, "values", type, 0);
  } else if (!span || !read_span(record, *span)) {
    add_fields(record, *declaration, 0, place);
  }
  return records_[key] = record;
}

clang::QualType TypeReader::with_alias(clang::QualType type) const {
  if (type->getAs<clang::TypedefType>() || !llvm::isa_and_present<Specialization>(type->getAsCXXRecordDecl()))
    return type;
  for (const clang::Decl* declaration : context_.getTranslationUnitDecl()->noload_decls()) {
    const auto* alias = llvm::dyn_cast<clang::TypedefNameDecl>(declaration);
    if (alias && context_.hasSameType(alias->getUnderlyingType(), type)) {
      return context_.getTypeDeclType(static_cast<const clang::TypeDecl*>(alias));
    }
  }
  return type;
}

std::optional<Type> TypeReader::read_scalar(clang::QualType type) const {
  if (const clang::RecordDecl* record = type->getAsRecordDecl()) {
    const std::string name = qualified_name(*record);
    const std::string number = llvm::StringSwitch<const char*>(name)
                                   .Case("__half", "float16")
                                   .Case("__nv_bfloat16", "bfloat16")
                                   .Case("__nv_fp8_e4m3", "float8_e4m3fn")
                                   .Case("__nv_fp8_e5m2", "float8_e5m2")
                                   .Case("__nv_fp8_e8m0", "float8_e8m0fnu")
                                   .Case("__nv_fp4_e2m1", "float4_e2m1fn")
                                   // No array library has this one.
                                   .Case("__nv_fp8_ue5m3", "uint8")
                                   .Case("__nv_tf32", "float32")
                                   .Default("");
    if (number.empty()) return std::nullopt;
    return Type{.c_name = "float", .number = number, .narrow_name = name};
  }
  if (type->isBooleanType()) return Type{.c_name = "bool", .number = "bool"};
  if (context_.hasSameUnqualifiedType(type, context_.FloatTy)) return Type{.c_name = "float", .number = "float32"};
  if (context_.hasSameUnqualifiedType(type, context_.DoubleTy)) return Type{.c_name = "double", .number = "float64"};
  if (!type->isBuiltinType() || !type->isIntegerType() || context_.getTypeSize(type) > 64) return std::nullopt;
  const std::string number = cat(type->isSignedIntegerType() ? "int" : "uint", context_.getTypeSize(type));
  return Type{.c_name = integer_name(type, number), .number = number};
}

Type TypeReader::read_pointer(clang::QualType pointee) const {
  const auto* enumeration = pointee->getAsEnumDecl();
  Type pointer = read_scalar(enumeration ? enumeration->getIntegerType() : pointee).value_or(Type{.c_name = "void"});
  if (!pointer.narrow_name.empty()) pointer.c_name = "struct " + pointer.narrow_name;
  pointer.kind = Type::Kind::pointer;
  pointer.points_to_const = pointee.isConstant(context_);
  pointer.c_name = (pointer.points_to_const ? "const " : "") + pointer.c_name + "*";
  return pointer;
}

Type TypeReader::read_array(clang::QualType element, int64_t length, const std::string& place) {
  Type array{.kind = Type::Kind::array, .length = length, .stride = context_.getTypeSizeInChars(element).getQuantity()};
  if (Type inner = read(element, place); length > 0 && !inner.is_empty()) array.members = {{.type = std::move(inner)}};
  return array;
}

void TypeReader::add_fields(Type& record, const clang::CXXRecordDecl& declaration, int64_t offset,
                            const std::string& place) {
  const clang::ASTRecordLayout& layout = context_.getASTRecordLayout(&declaration);
  for (const clang::CXXBaseSpecifier& base : declaration.bases()) {
    const clang::CXXRecordDecl* inner = base.getType()->getAsCXXRecordDecl();
    add_fields(record, *inner, offset + layout.getBaseClassOffset(inner).getQuantity(), place);
  }
  for (const clang::FieldDecl* field : declaration.fields()) {
    if (field->isBitField()) throw Unsupported{"a bit-field"};
    std::string name = field->getIdentifier() ? field->getName().str() : "unnamed";
    while (llvm::any_of(record.members, [&](const Member& other) { return other.name == name; })) name += '_';
    Type type = read(field->getType(), place + "_" + name);
    const auto within = static_cast<int64_t>(layout.getFieldOffset(field->getFieldIndex()) / 8);
    if (!type.is_empty()) record.members.push_back({name, offset + within, std::move(type)});
  }
}

/// False for a layout of the program's own, which is passed like any struct.
bool TypeReader::read_span(Type& record, const Specialization& span) {
  const Field data = *find_field(span, "data_", 0), mapping = *find_field(span, "mapping_", 0);
  const clang::CXXRecordDecl& layout = *mapping.type->getAsCXXRecordDecl();
  const std::string layout_name = qualified_name(layout);
  llvm::StringRef side = layout_name;
  if (!side.consume_front("cuda::tiles::layout_")) return false;
  SpanShape shape{.layout = side.split('_').first.str()};
  const bool is_strided = shape.layout == "strided";
  const Field extents = *find_field(layout, "extents_", mapping.offset);
  const Field steps = *find_field(layout, is_strided ? "strides_" : "padding_", mapping.offset);
  if (!holds_axes(extents.type) || !holds_axes(steps.type)) return false;

  record.members.push_back({"data", data.offset, read_pointer(data.type->getPointeeType())});
  // A span's other elements are numbers, and its shape counts whole complex ones.
  const auto* element = llvm::dyn_cast_or_null<Specialization>(data.type->getPointeeCXXRecordDecl());
  if (element && element->getName() == "complex") {
    const std::string part = read_scalar(element->getTemplateArgs()[0].getAsType()).value_or(Type{}).number;
    record.members.back().type.number =
        cat(llvm::is_contained({"float16", "float32", "float64"}, part) ? "complex" : "uint",
            context_.getTypeSize(data.type->getPointeeType()));
  }
  shape.extents = add_axes(record, "extents", extents.type, extents.offset);
  if (is_strided) {
    shape.strides = add_axes(record, "strides", steps.type, steps.offset);
  } else if (shape.padding = add_axes(record, "padding", steps.type, steps.offset).front(); !shape.padding) {
    record.members.back().type = Type(record.members.back().type.members.front().type);
  }
  record.span = shape;
  return true;
}

/// `ct::extents` and `ct::strides` store their dynamic values in an array, and nothing else. Gives the static ones.
std::vector<std::optional<int64_t>> TypeReader::add_axes(Type& record, const std::string& name, clang::QualType axes,
                                                         int64_t offset) {
  const auto& arguments = llvm::cast<Specialization>(axes->getAsCXXRecordDecl())->getTemplateArgs();
  std::vector<std::optional<int64_t>> values;
  for (const clang::TemplateArgument& value : arguments[1].pack_elements()) {
    const llvm::APSInt number = value.getAsIntegral();
    values.push_back(number.isAllOnes() ? std::nullopt : std::optional(number.getExtValue()));
  }
  if (const int64_t count = llvm::count(values, std::nullopt); count > 0) {
    record.members.push_back({name, offset, read_array(arguments[0].getAsType(), count, "")});
  }
  return values;
}

std::string TypeReader::name_struct(clang::QualType type, const std::string& place) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  llvm::StringRef own = llvm::isa<Specialization>(record) ? "" : record->getName();
  if (const auto* alias = type->getAs<clang::TypedefType>()) own = alias->getDecl()->getName();
  const std::string stem = cat(prefix_, "_", own.empty() ? llvm::StringRef(place) : own);
  std::string name = stem;
  for (int number = 2; !names_.insert(name).second; ++number) name = cat(stem, "_", number);
  return name;
}

}  // namespace tile2cu::frontend::exports
