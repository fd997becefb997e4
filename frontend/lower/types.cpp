#include "frontend/lower/types.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>
#include <llvm/ADT/StringSwitch.h>

#include <array>
#include <climits>
#include <numeric>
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

/// The unions of the standard libraries, as in `optional` and `variant`, read only the member that was written last.
bool is_standard_union(const clang::CXXRecordDecl& record) {
  for (const clang::DeclContext* scope = record.getDeclContext(); scope; scope = scope->getParent()) {
    const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(scope);
    if (space && llvm::is_contained({"std", "cuda"}, space->getName())) return !is_user_code(record);
  }
  return false;
}

void limit_alignment(std::span<CellType> cells, int64_t alignment) {
  for (CellType& cell : cells) {
    if (alignment < (cell.alignment ? cell.alignment : cell.type.element.bytes())) cell.alignment = alignment;
  }
}

}  // namespace

std::optional<Scalar> small_float(QualType type) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (!record || !record->getIdentifier()) return std::nullopt;
  return llvm::StringSwitch<std::optional<Scalar>>(record->getName())
      .Case("__half", Scalar::F16)
      .Case("__nv_bfloat16", Scalar::BF16)
      .Case("__nv_tf32", Scalar::TF32)
      .Case("__nv_fp4_e2m1", Scalar::E2M1)
      .Case("__nv_fp8_e8m0", Scalar::E8M0)
      .Case("__nv_fp8_ue5m3", Scalar::UE5M3)
      .Case("__nv_fp8_e4m3", Scalar::E4M3)
      .Case("__nv_fp8_e5m2", Scalar::E5M2)
      .Default(std::nullopt);
}

bool is_packed_pair(QualType type) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  return record && record->getIdentifier() && llvm::is_contained({"__half2", "__nv_bfloat162"}, record->getName());
}

bool is_tile(QualType type) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  return record && has_annotation(*record, "tile2cu.tile_type");
}

std::string cpp_type(ir::Element type) {
  static constexpr std::array kNames{
      "void",          "bool",    "int8_t",        "uint8_t",       "int16_t",       "uint16_t",       "int",
      "unsigned",      "int64_t", "uint64_t",      "__nv_fp4_e2m1", "__nv_fp8_e8m0", "__nv_fp8_ue5m3", "__nv_fp8_e4m3",
      "__nv_fp8_e5m2", "__half",  "__nv_bfloat16", "__nv_tf32",     "float",         "double"};
  return cat(type.is_const ? "const " : "", kNames.at(static_cast<size_t>(type.scalar)),
             std::string(type.indirections, '*'));
}

QualType original_pointee(const clang::Expr& pointer) {
  const auto* cast = llvm::dyn_cast<clang::CastExpr>(pointer.IgnoreParens());
  const bool was_pointer =
      cast && cast->getType()->isVoidPointerType() && cast->getSubExpr()->getType()->isPointerType();
  return was_pointer ? original_pointee(*cast->getSubExpr()) : pointer.getType()->getPointeeType();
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

int64_t Types::alignment(QualType type) const {
  const QualType each = context_.getBaseElementType(type);
  return each->isIncompleteType() ? 1 : context_.getTypeAlignInChars(each).getQuantity();
}

bool Types::is_plain(QualType type) const {
  type = context_.getBaseElementType(type);
  if (type->isScalarType() || type.isTriviallyCopyableType(context_) || is_packed_pair(type) || small_float(type))
    return true;
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (!record || record->isDynamicClass() || !record->hasTrivialDestructor()) return false;
  const auto copies_in_its_own_way = [](const clang::CXXMethodDecl* method) {
    const auto* constructor = llvm::dyn_cast<clang::CXXConstructorDecl>(method);
    return method->isUserProvided() &&
           (constructor ? constructor->isCopyOrMoveConstructor()
                        : method->isCopyAssignmentOperator() || method->isMoveAssignmentOperator());
  };
  const auto is_plain_base = [&](const clang::CXXBaseSpecifier& base) { return is_plain(base.getType()); };
  const auto is_plain_field = [&](const clang::FieldDecl* field) { return is_plain(field->getType()); };
  return llvm::none_of(record->methods(), copies_in_its_own_way) && llvm::all_of(record->bases(), is_plain_base) &&
         llvm::all_of(record->fields(), is_plain_field);
}

int Types::bit_width(const clang::FieldDecl& field) const {
  return static_cast<int>(std::min<int64_t>(field.getBitWidthValue(), bytes(field.getType()) * CHAR_BIT));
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
  const bool is_volatile = type.getCanonicalType().isVolatileQualified();
  QualType key(type.getCanonicalType().getTypePtr(), 0);
  if (is_volatile) key.addVolatile();
  if (const auto known = layouts_.find(key); known != layouts_.end()) return *known->second;
  auto computed = std::make_unique<ObjectLayout>(compute(type));
  if (computed->cells.empty()) computed->cells.emplace_back();
  for (CellType& cell : computed->cells) {
    cell.is_volatile |= is_volatile && cell.type.is_scalar();
    computed->has_volatile |= cell.is_volatile;
  }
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
  if (record.isUnion() && !is_standard_union(record)) return punning_layout(record);
  ObjectLayout whole;
  whole.has_overlap = record.isUnion();
  const int64_t own_alignment = alignment(type_of(record));
  for (const clang::CXXBaseSpecifier& base : record.bases()) {
    const clang::CXXRecordDecl* base_record = base.getType()->getAsCXXRecordDecl();
    whole.parts[base_record->getCanonicalDecl()] = whole.size();
    const int64_t offset = byte_offset(record, *base_record);
    limit_alignment(append(whole, layout(base.getType()), offset, ""), std::gcd(own_alignment, offset));
  }
  const bool is_opaque =
      record.isLambda() ||
      (is_language_code(record) && !llvm::is_contained({"pair", "shared", "channel", "tile"}, record.getName()));
  for (const clang::FieldDecl* field : record.fields()) {
    if (field->isBitField()) {
      append_bit_field(whole, *field);
      continue;
    }
    whole.parts[field] = whole.size();
    // Of the language's nested members, only those that a user knows make a name.
    llvm::StringRef name = field->getName().starts_with("__") ? "" : field->getName().trim('_');
    if (is_language_code(*field) && !llvm::is_contained({"extents", "strides", "first", "second", "re", "im"}, name))
      name = "";
    const std::span<CellType> cells = append(whole, layout(field->getType()), byte_offset(*field), name);
    limit_alignment(cells, std::gcd(own_alignment, byte_offset(*field)));
    for (CellType& cell : cells) {
      cell.is_named &= !is_opaque;
      cell.is_mutable |= field->isMutable();
      cell.is_restrict |= field->getType().isRestrictQualified();
    }
  }
  return whole;
}

/// Each byte that holds bit-fields is a cell.
void Types::append_bit_field(ObjectLayout& whole, const clang::FieldDecl& field) const {
  const int64_t first = byte_offset(field);
  const auto end =
      static_cast<int64_t>(llvm::divideCeil(context_.getFieldOffset(&field) + field.getBitWidthValue(), CHAR_BIT));
  const bool shares = !whole.cells.empty() && !whole.cells.back().is_empty() && whole.cells.back().byte_offset == first;
  whole.parts[&field] = whole.size() - shares;
  for (int64_t byte = first + shares; byte < end; ++byte) {
    append(whole, {.cells = {{{Scalar::U8}}}}, byte, cat("byte", byte));
  }
  for (CellType& cell : llvm::drop_begin(whole.cells, whole.parts[&field])) {
    cell.is_mutable |= field.isMutable();
    cell.is_volatile |= field.getType().isVolatileQualified();
  }
}

/// The members share their cells if they are made of scalars of the same sizes.
ObjectLayout Types::punning_layout(const clang::CXXRecordDecl& record) {
  const QualType type = type_of(record);
  ObjectLayout whole;
  bool is_mutable = false, is_volatile = false;
  for (const clang::FieldDecl* field : record.fields()) {
    const ObjectLayout& member = layout(field->getType());
    whole.parts[field] = 0;
    whole.is_punned |= field->isBitField() || member.has_overlap;
    is_volatile |= member.has_volatile;
    if (member.has_tile) {
      refuse("the layout of a tile is unspecified, so the union ", spell(type), " cannot hold one; use a struct, or ",
             "'cuda::tiles::element_bitcast'");
    }
    for (const auto [index, cell] : llvm::enumerate(member.cells)) {
      if (index == whole.cells.size()) whole.cells.push_back(cell);
      const CellType& shared = whole.cells[index];
      is_mutable |= field->isMutable() || cell.is_mutable;
      // A bool keeps only one of its bits.
      whole.is_punned |= !overlays(cell.type, shared.type) || cell.byte_offset != shared.byte_offset ||
                         cell.type.element.is_bool() != shared.type.element.is_bool();
    }
  }
  if (whole.is_punned) {
    const int64_t word = std::min<int64_t>(alignment(type), sizeof(uint64_t));
    const ObjectLayout each{.cells = {{{*integer_scalar(word * CHAR_BIT, false)}}}};
    whole.cells.clear();
    for (int64_t byte = 0; byte < bytes(type); byte += word) append(whole, each, byte, std::to_string(byte / word));
  }
  limit_alignment(whole.cells, alignment(type));
  for (CellType& cell : whole.cells) {
    cell.is_mutable = is_mutable;
    cell.is_volatile = is_volatile;
  }
  return whole;
}

}  // namespace tile2cu::frontend
