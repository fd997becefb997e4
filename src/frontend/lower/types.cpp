#include "frontend/lower/types.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>
#include <llvm/ADT/StringSwitch.h>

#include <array>
#include <span>

#include "frontend/lower/refusal.h"
#include "frontend/lower/source.h"

namespace tile2cu::frontend {
namespace {

using clang::QualType;
using ir::Scalar;

const clang::TemplateArgumentList& template_arguments(QualType type) {
  const auto* instance = llvm::dyn_cast_or_null<clang::ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  if (!instance) refuse("the shape of a tile must be a 'cuda::tiles::shape'");
  return instance->getTemplateArgs();
}

std::optional<Scalar> integer_scalar(uint64_t bits, bool is_signed) {
  constexpr std::array kSigned{Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64};
  constexpr std::array kUnsigned{Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64};
  for (const Scalar scalar : is_signed ? kSigned : kUnsigned) {
    if (std::cmp_equal(ir::Element(scalar).bits(), bits)) return scalar;
  }
  return std::nullopt;
}

/// Adds the cells of a member or an element, and returns them.
std::span<CellType> append(ObjectLayout& whole, const ObjectLayout& part, int64_t byte_offset, llvm::StringRef name) {
  if (whole.size() + part.size() > kMaxObjectCells) {
    refuse("a local array or struct exceeds the limit of ", kMaxObjectCells,
           " scalars and tiles; keep the data in a tile or in global memory");
  }
  for (CellType cell : part.cells) {
    cell.byte_offset += byte_offset;
    if (!name.empty()) cell.suffix = cat("_", name, cell.suffix);
    whole.cells.push_back(std::move(cell));
  }
  whole.has_tile |= part.has_tile;
  whole.has_overlap |= part.has_overlap;
  return std::span(whole.cells).last(part.cells.size());
}

}  // namespace

std::optional<Scalar> small_float(QualType type) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (!record || !record->getIdentifier()) return std::nullopt;
  return llvm::StringSwitch<std::optional<Scalar>>(record->getName())
      .Case("__half", Scalar::F16)
      .Case("__nv_bfloat16", Scalar::BF16)
      .Case("__nv_tf32", Scalar::TF32)
      .Case("__nv_fp8_e4m3", Scalar::E4M3)
      .Case("__nv_fp8_e5m2", Scalar::E5M2)
      .Default(std::nullopt);
}

bool is_tile(QualType type) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  return record && has_annotation(*record, "tile2cu.tile_type");
}

ir::Shape integer_arguments(llvm::ArrayRef<clang::TemplateArgument> arguments) {
  ir::Shape numbers;
  for (const clang::TemplateArgument& argument : arguments) {
    if (argument.getKind() == clang::TemplateArgument::Pack) {
      numbers.append(integer_arguments(argument.pack_elements()));
    } else if (argument.getKind() == clang::TemplateArgument::Integral) {
      numbers.push_back(static_cast<int64_t>(argument.getAsIntegral().extOrTrunc(64).getZExtValue()));
    }
  }
  return numbers;
}

std::string Types::spell(QualType type) const { return cat("'", type.getAsString(context_.getPrintingPolicy()), "'"); }

int64_t Types::bytes(QualType type) const {
  return type->isVoidType() ? 1 : context_.getTypeSizeInChars(type).getQuantity();
}

int64_t Types::byte_offset(const clang::FieldDecl& field) const {
  return context_.toCharUnitsFromBits(static_cast<int64_t>(context_.getFieldOffset(&field))).getQuantity();
}

int64_t Types::byte_offset(const clang::CXXRecordDecl& derived, const clang::CXXRecordDecl& base) const {
  if (derived.getNumVBases() > 0) refuse("tile code cannot use a class with virtual bases");
  return context_.getASTRecordLayout(&derived).getBaseClassOffset(&base).getQuantity();
}

std::optional<ir::Element> Types::element_of(QualType type) const {
  if (const auto scalar = small_float(type)) return *scalar;
  if (type->isPointerType() || type->isReferenceType()) return pointer_to(type->getPointeeType());
  if (type->isNullPtrType()) return ir::Element(Scalar::Void).pointer();
  if (const clang::EnumDecl* enumeration = type->getAsEnumDecl()) return element_of(enumeration->getIntegerType());
  if (type->isBooleanType()) return Scalar::Bool;
  if (type->isSpecificBuiltinType(clang::BuiltinType::Float)) return Scalar::F32;
  if (type->isSpecificBuiltinType(clang::BuiltinType::Double)) return Scalar::F64;
  if (!type->isBuiltinType() || !type->isIntegerType()) return std::nullopt;
  return integer_scalar(context_.getTypeSize(type), type->isSignedIntegerType());
}

ir::Element Types::pointer_to(QualType type) const {
  if (type->isFunctionType()) {
    refuse("tile code cannot use pointers or references to functions; pass a lambda or a functor instead");
  }
  type = context_.getBaseElementType(type);
  const ir::Element pointee = type->isVoidType() ? Scalar::Void : element_of(type).value_or(Scalar::U8);
  return pointee.pointer(type.isConstQualified());
}

ir::Type Types::tile_type(QualType type) {
  const clang::TemplateArgumentList& arguments = template_arguments(type);
  const ir::Type tile{value_type(arguments[0].getAsType()).element,
                      integer_arguments(template_arguments(arguments[1].getAsType()).asArray())};
  int64_t size = 1;
  for (const int64_t length : tile.shape) {
    if (length < 1 || length > kMaxTileElements / size) {
      refuse("a tile of shape ", join(tile.shape, "x"), " is outside the limits of 1 to ", kMaxTileElements,
             " elements");
    }
    size *= length;
  }
  return tile;
}

const ObjectLayout& Types::layout(QualType type) {
  const clang::Type* key = type.getCanonicalType().getTypePtr();
  if (const auto known = layouts_.find(key); known != layouts_.end()) return *known->second;
  auto computed = std::make_unique<ObjectLayout>(compute(type));
  if (computed->cells.empty()) computed->cells.emplace_back();
  return *(layouts_[key] = std::move(computed));
}

const ir::Type& Types::value_type(QualType type) {
  const ObjectLayout& found = layout(type);
  if (!found.is_value) refuse("a scalar or a tile is needed here, not ", spell(type));
  return found.cells.front().type;
}

ObjectLayout Types::compute(QualType type) {
  if (is_tile(type)) return {.cells = {{tile_type(type)}}, .is_value = true, .has_tile = true};
  if (const auto element = element_of(type)) {
    if (element->is_floating() && element->bytes() == 1 && !target_.has_fp8) {
      refuse(spell(type), " is not available on ", target_.name, "; translate for sm_90a or use a 16-bit type");
    }
    return {.cells = {{.type = {*element}, .is_reference = type->isReferenceType()}}, .is_value = true};
  }
  if (const auto* array = context_.getAsConstantArrayType(type)) return array_layout(*array);
  if (const auto* record = type->getAsCXXRecordDecl(); record && record->hasDefinition()) {
    return record_layout(*record->getDefinition());
  }
  if (type->isMemberPointerType()) refuse("tile code cannot use pointers to members; pass a lambda instead");
  if (type->isArrayType()) refuse("the length of a local array in tile code must be a constant");
  refuse("tile code cannot use the type ", spell(type), "; its numbers are integers of up to 64 bits, 'float', ",
         "'double' and CUDA's narrower floating types");
}

ObjectLayout Types::array_layout(const clang::ConstantArrayType& array) {
  ObjectLayout whole;
  const ObjectLayout& element = layout(array.getElementType());
  const int64_t element_bytes = bytes(array.getElementType());
  for (int64_t i = 0; i < array.getSExtSize(); ++i) append(whole, element, i * element_bytes, std::to_string(i));
  return whole;
}

ObjectLayout Types::record_layout(const clang::CXXRecordDecl& record) {
  if (record.isDynamicClass()) {
    refuse("tile code cannot use ", spell(type_of(record)),
           ", which has virtual functions or bases; choose the function with a template instead");
  }
  if (record.isUnion() && is_user_code(record)) return punning_layout(record);
  ObjectLayout whole;
  // The library's unions, as in `optional` and `variant`, read only the member that was written last.
  whole.has_overlap = record.isUnion();
  for (const clang::CXXBaseSpecifier& base : record.bases()) {
    const clang::CXXRecordDecl* base_record = base.getType()->getAsCXXRecordDecl();
    whole.parts[base_record->getCanonicalDecl()] = whole.size();
    append(whole, layout(base.getType()), byte_offset(record, *base_record), "");
  }
  const bool is_opaque = record.isLambda() || (is_language_code(record) &&
                                               !llvm::is_contained({"pair", "shared", "channel"}, record.getName()));
  for (const clang::FieldDecl* field : record.fields()) {
    if (field->isBitField()) {
      refuse("tile code cannot use ", spell(type_of(record)), ", which has bit-fields; use shifts and masks instead");
    }
    whole.parts[field] = whole.size();
    // Of the language's nested members, only those that a user knows make a name.
    llvm::StringRef name = field->getName().starts_with("__") ? "" : field->getName().trim('_');
    if (is_language_code(*field) && !llvm::is_contained({"extents", "strides", "first", "second"}, name)) name = "";
    for (CellType& cell : append(whole, layout(field->getType()), byte_offset(*field), name)) {
      cell.is_named &= !is_opaque;
      cell.is_mutable |= field->isMutable();
      cell.is_restrict |= field->getType().isRestrictQualified();
    }
  }
  return whole;
}

/// The members share their cells, which works if all of those are of one size.
ObjectLayout Types::punning_layout(const clang::CXXRecordDecl& record) {
  ObjectLayout whole;
  for (const clang::FieldDecl* field : record.fields()) {
    const ObjectLayout& member = layout(field->getType());
    whole.parts[field] = 0;
    for (size_t i = 0; i < member.cells.size(); ++i) {
      const CellType& cell = member.cells[i];
      if (i == whole.cells.size()) whole.cells.push_back(cell);
      if (field->isBitField() || member.has_tile || member.has_overlap || !overlays(cell.type, whole.cells[i].type) ||
          cell.byte_offset != whole.cells[i].byte_offset) {
        refuse("the members of a union in tile code must be made of scalars of matching sizes, and those of ",
               spell(type_of(record)), " are not; use a struct, or shifts and bit casts");
      }
    }
  }
  return whole;
}

}  // namespace tile2cu::frontend
