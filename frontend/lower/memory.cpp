// Addressing and access, alike for local cells and for memory, where a struct is reached by byte offsets.
#include <climits>
#include <numeric>

#include "frontend/lower/interpreter.h"
#include "frontend/lower/pointers.h"
#include "frontend/lower/refusal.h"

namespace tile2cu::frontend {
namespace {

using ir::Math;
using ir::Scalar;

/// In memory, more scalars than this are copied or cleared as tiles.
constexpr int64_t kMostSingleCells = 16;

/// A volatile access is how a program talks to other blocks or to the host, and tile code has no fence to go with it.
ir::AccessAttributes volatile_access(ir::AtomicKind kind) {
  return {.atomic = kind,
          .order = kind == ir::AtomicKind::Load ? ir::MemoryOrder::Acquire : ir::MemoryOrder::Release,
          .is_volatile = true};
}

/// The bytes up to the end of the last scalar. Another object may lie in the padding after it.
int64_t data_bytes(const ObjectLayout& layout) {
  int64_t end = 0;
  for (const CellType& cell : layout.cells) {
    if (!cell.is_empty()) end = std::max(end, cell.byte_offset + cell.type.bytes());
  }
  return end;
}

bool moves_as_tiles(const ObjectLayout& layout) {
  return layout.size() > kMostSingleCells && !layout.has_tile && !layout.has_volatile;
}

/// A constant, a comparison and a select for each cell that a run-time address may mean.
int64_t select_operations(const Datum& pointer) { return pointer.value ? 3 * (pointer.span() / pointer.stride) : 0; }

void require_plain_memory(const ObjectLayout& layout) {
  if (layout.has_tile) {
    refuse("the layout of a tile in memory is unspecified; use 'cuda::tiles::load' and 'store', or a view");
  }
}

}  // namespace

Datum Interpreter::temporary(QualType type, const Datum& content) {
  Datum place = allocate(type);
  store(place, type, content);
  return place;
}

int64_t Interpreter::step_of(const Datum& pointer, QualType type) {
  return pointer.is_local() && !pointer.counts_bytes() ? types_.layout(type).size() : types_.bytes(type);
}

Datum Interpreter::element(const Datum& pointer, QualType type, ir::Value* index) {
  if (pointer.is_local()) return pointer.moved(builder_, index, step_of(pointer, type));
  if (index->element().is_bool()) index = builder_.convert(index, Scalar::I32);
  ir::Value* start = builder_.convert(pointer.value, types_.pointer_to(type));
  const int64_t scale = types_.bytes(type) / start->element().pointee().bytes();
  if (scale != 1) index = builder_.math(Math::Mul, builder_.convert(index, Scalar::I64), scale);
  return builder_.math(Math::Offset, {start, index});
}

Datum Interpreter::element(const Datum& pointer, QualType type, int64_t index) {
  if (pointer.is_local()) return pointer.moved(index * step_of(pointer, type));
  return element(pointer, type, builder_.integer(Scalar::I32, index));
}

ir::Value* Interpreter::offset_bytes(ir::Value* pointer, int64_t bytes, ir::Element result) {
  if (bytes != 0) {
    pointer = builder_.convert(pointer, ir::Element(Scalar::U8).pointer(pointer->element().is_const));
    pointer = builder_.math(Math::Offset, {pointer, builder_.integer(Scalar::I64, bytes)});
  }
  return builder_.convert(pointer, result);
}

Datum Interpreter::field(const Datum& object, const clang::FieldDecl& member) {
  const QualType owner = types_.type_of(*member.getParent()), type = member.getType();
  if (small_float(owner) || is_tile(owner)) {
    refuse(types_.spell(owner), " is a built-in type in tile code and has no members; use a bit cast to read its bits");
  }
  if (!member.isBitField()) return field_storage(object, member, type);
  refuse_if_strict("a bit-field");
  Datum place = field_storage(object, member, context_.UnsignedCharTy);
  place.first_bit = static_cast<int>(context_.getFieldOffset(&member) % CHAR_BIT);
  place.bits = types_.bit_width(member);
  return place;
}

Datum Interpreter::field_storage(const Datum& object, const clang::FieldDecl& member, QualType type) {
  const QualType owner = types_.type_of(*member.getParent());
  const int64_t offset = types_.byte_offset(member);
  if (!object.is_local()) {
    const bool is_const = object.value->element().is_const && !member.isMutable() && !type->isPointerType();
    return with_alignment(offset_bytes(object.value, offset, types_.pointer_to(is_const ? type.withConst() : type)),
                          type, std::gcd(types_.alignment(owner), offset));
  }
  if (object.counts_bytes()) return object.moved(offset);
  const ObjectLayout& layout = types_.layout(owner);
  Datum place = object.moved(layout.parts.lookup(&member));
  // A run-time index stays within an array member or a union. From a scalar one it may go on, as in `(&v.x)[i]`.
  if ((type->isArrayType() || layout.is_punned) && !place.value && place.reaches(place.offset)) {
    place.targets = {{place.offset, place.offset + (layout.is_punned ? layout : types_.layout(type)).size()}};
  }
  return layout.is_punned ? locals_.as_bytes(place) : place;
}

ir::Value* Interpreter::with_alignment(ir::Value* pointer, QualType type, int64_t alignment) {
  const int64_t natural = type->isReferenceType() ? int64_t{sizeof(void*)} : types_.alignment(type.getCanonicalType());
  return alignment < natural ? mark_misaligned(builder_, pointer, alignment) : pointer;
}

Datum Interpreter::member(const Datum& object, const clang::FieldDecl& member) {
  const Datum place = field(object, member);
  return member.getType()->isReferenceType() ? load(place, member.getType()) : place;
}

Datum Interpreter::base(const Datum& object, const clang::CXXRecordDecl& derived, const clang::CXXRecordDecl& base,
                        int direction) {
  if (!object.is_local()) {
    const ir::Element pointer = ir::Element(Scalar::U8).pointer(object.value->element().is_const);
    const int64_t offset = types_.byte_offset(derived, base);
    ir::Value* moved = offset_bytes(object.value, direction * offset, pointer);
    const int64_t alignment = std::gcd(types_.alignment(types_.type_of(derived)), offset);
    return direction < 0 || base.isEmpty() ? moved : with_alignment(moved, types_.type_of(base), alignment);
  }
  if (object.counts_bytes()) return object.moved(direction * types_.byte_offset(derived, base));
  return object.moved(direction * types_.layout(types_.type_of(derived)).parts.lookup(base.getCanonicalDecl()));
}

Datum Interpreter::cell_in(const Datum& object, const ObjectLayout& layout, int64_t index, bool is_const) {
  const CellType& cell = layout.cells[index];
  if (object.is_local()) {
    if (cell.is_volatile && locals_.owner_of(object.targets.front().begin)) throw NotInMemory(object);
    operations_ += select_operations(object);
    return object.moved(object.counts_bytes() ? cell.byte_offset : index);
  }
  require_plain_memory(layout);
  ir::Value* pointer = offset_bytes(object.value, cell.byte_offset, cell.type.element.pointer(is_const));
  return cell.alignment ? mark_misaligned(builder_, pointer, cell.alignment) : pointer;
}

Datum Interpreter::load_cell(const Datum& object, const ObjectLayout& layout, int64_t index) {
  const CellType& cell = layout.cells[index];
  if (cell.is_empty()) return {};
  if (object.is_local()) prefer_memory_for_table(object);
  const Datum place = cell_in(object, layout, index, !object.is_local() && object.value->element().is_const);
  if (place.is_local()) return locals_.load(place, cell.type);
  if (cell.is_volatile)
    return builder_.access(ir::OpKind::Atomic, {.base = place.value}, volatile_access(ir::AtomicKind::Load))->result();
  if (ir::Value* known = known_content(place.value, cell.type)) return known;
  return builder_.access(ir::OpKind::Load, {.base = place.value}, {})->result();
}

void Interpreter::store_cell(const Datum& object, const ObjectLayout& layout, int64_t index, const Datum& datum) {
  const CellType& cell = layout.cells[index];
  if (cell.is_empty()) return;
  if (datum.bits) refuse("in tile code '?:' cannot choose between bit-fields as places; assign to them in an 'if'");
  const Datum place = cell_in(object, layout, index, false);
  if (layout.has_overlap && (!place.is_local() || place.counts_bytes()))
    refuse("tile code cannot write an 'optional' or a 'variant' to memory or to a union; use a struct");
  if (place.is_local()) return locals_.store(place, datum, cell.type);
  const ir::Access access{.base = place.value,
                          .data = value_of(builder_, reinterpret(builder_, datum, cell.type), cell.type)};
  if (cell.is_volatile) {
    builder_.access(ir::OpKind::Atomic, access, volatile_access(ir::AtomicKind::Store));
  } else {
    builder_.access(ir::OpKind::Store, access, {});
  }
}

Datum Interpreter::aligned_as(const Datum& place, QualType type) {
  // An alias can have less alignment than its type.
  const bool is_number = !place.is_local() && type->isScalarType();
  return is_number ? with_alignment(place.value, type, types_.alignment(type)) : place;
}

Datum Interpreter::load(const Datum& place, QualType type) {
  const ir::Type& held = types_.value_type(type);
  if (place.bits) return load_bits(place, type);
  const Datum content = load_cell(aligned_as(place, type), types_.layout(type), 0);
  return content.is_unset() ? builder_.zero(held) : content;
}

void Interpreter::store(const Datum& place, QualType type, const Datum& datum) {
  if (place.bits) return store_bits(place, type, value_of(builder_, datum, types_.value_type(type)));
  store_cell(aligned_as(place, type), types_.layout(type), 0, datum);
}

void Interpreter::copy(const Datum& to, const Datum& from, QualType type, QualType from_type) {
  const ObjectLayout &target = types_.layout(type), &source = types_.layout(from_type.isNull() ? type : from_type);
  if (!to.is_local() && !from.is_local() && moves_as_tiles(target) && moves_as_tiles(source)) {
    return copy_memory(to.value, from.value, builder_.integer(Scalar::I64, data_bytes(target)), type, type, false);
  }
  llvm::SmallVector<Datum, 4> contents;
  for (int64_t i = 0; i < source.size(); ++i) contents.push_back(load_cell(from, source, i));
  for (int64_t i = 0; i < target.size(); ++i) store_cell(to, target, i, contents[i]);
  expressions_ += target.size();
}

void Interpreter::copy_bytes(const Datum& to, QualType to_type, const Datum& from, QualType from_type) {
  const ObjectLayout &source = types_.layout(from_type), &target = types_.layout(to_type);
  if (context_.hasSameUnqualifiedType(to_type, from_type)) return copy(to, from, to_type, from_type);
  if (source.has_tile || target.has_tile || source.has_overlap || target.has_overlap) {
    refuse("the bytes of ", types_.spell(source.has_tile || source.has_overlap ? from_type : to_type),
           " cannot be copied as another type; for a tile, use 'cuda::tiles::element_bitcast'");
  }
  llvm::SmallVector<Datum, 4> contents;
  for (int64_t i = 0; i < source.size(); ++i) contents.push_back(load_cell(from, source, i));
  for (int64_t i = 0; i < target.size(); ++i) {
    if (!target.cells[i].is_empty())
      store_cell(to, target, i, assemble(builder_, source.cells, contents, target.cells[i]));
    expressions_ += source.size();
    count_step();
  }
}

void Interpreter::clear(const Datum& place, QualType type) {
  const ObjectLayout& layout = types_.layout(type);
  if (!place.is_local() && moves_as_tiles(layout)) {
    return fill_memory(place.value, builder_.integer(Scalar::U8, 0), builder_.integer(Scalar::I64, data_bytes(layout)),
                       type);
  }
  for (int64_t i = 0; i < layout.size(); ++i) store_cell(place, layout, i, {});
  expressions_ += layout.size();
}

}  // namespace tile2cu::frontend
