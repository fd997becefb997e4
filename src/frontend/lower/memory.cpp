// Addressing and access, alike for local cells and for global memory, where a struct is reached by byte offsets.
#include "frontend/lower/interpreter.h"
#include "frontend/lower/refusal.h"

namespace tile2cu::frontend {
namespace {

using ir::Math;
using ir::Scalar;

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

Datum Interpreter::element(const Datum& pointer, QualType type, ir::Value* index) {
  if (pointer.is_local()) return pointer.moved(builder_, index, types_.layout(type).size());
  if (index->element().is_bool()) index = builder_.convert(index, Scalar::I32);
  ir::Value* start = builder_.convert(pointer.value, types_.pointer_to(type));
  const int64_t scale = types_.bytes(type) / start->element().pointee().bytes();
  if (scale != 1) index = builder_.math(Math::Mul, builder_.convert(index, Scalar::I64), scale);
  return builder_.math(Math::Offset, {start, index});
}

Datum Interpreter::element(const Datum& pointer, QualType type, int64_t index) {
  if (pointer.is_local()) return pointer.moved(index * types_.layout(type).size());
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
  if (member.isBitField()) refuse("tile code cannot use bit-fields; use shifts and masks instead");
  if (!object.is_local()) {
    const bool is_const = object.value->element().is_const && !member.isMutable() && !type->isPointerType();
    return offset_bytes(object.value, types_.byte_offset(member),
                        types_.pointer_to(is_const ? type.withConst() : type));
  }
  Datum place = object.moved(types_.layout(owner).parts.lookup(&member));
  // A run-time index stays within an array member. From a scalar one it may go on, as in `(&v.x)[i]`.
  if (type->isArrayType() && !place.value && place.reaches(place.offset)) {
    place.targets = {{place.offset, place.offset + types_.layout(type).size()}};
  }
  return place;
}

Datum Interpreter::member(const Datum& object, const clang::FieldDecl& member) {
  const Datum place = field(object, member);
  return member.getType()->isReferenceType() ? load(place, member.getType()) : place;
}

Datum Interpreter::base(const Datum& object, const clang::CXXRecordDecl& derived, const clang::CXXRecordDecl& base,
                        int direction) {
  if (!object.is_local()) {
    const ir::Element pointer = ir::Element(Scalar::U8).pointer(object.value->element().is_const);
    return offset_bytes(object.value, direction * types_.byte_offset(derived, base), pointer);
  }
  return object.moved(direction * types_.layout(types_.type_of(derived)).parts.lookup(base.getCanonicalDecl()));
}

Datum Interpreter::load_cell(const Datum& object, const ObjectLayout& layout, int64_t index) {
  const CellType& cell = layout.cells[index];
  if (cell.is_empty()) return {};
  if (object.is_local()) {
    operations_ += select_operations(object);
    return locals_.load(object.moved(index), cell.type);
  }
  require_plain_memory(layout);
  const ir::Element pointer = cell.type.element.pointer(object.value->element().is_const);
  return builder_.access(ir::OpKind::Load, {.base = offset_bytes(object.value, cell.byte_offset, pointer)}, {})
      ->result();
}

void Interpreter::store_cell(const Datum& object, const ObjectLayout& layout, int64_t index, const Datum& datum) {
  const CellType& cell = layout.cells[index];
  if (cell.is_empty()) return;
  if (object.is_local()) {
    operations_ += select_operations(object);
    return locals_.store(object.moved(index), datum, cell.type);
  }
  require_plain_memory(layout);
  if (layout.has_overlap) refuse("tile code cannot write an 'optional' or a 'variant' to global memory; use a struct");
  ir::Value* data = value_of(builder_, reinterpret(builder_, datum, cell.type), cell.type);
  builder_.access(ir::OpKind::Store,
                  {.base = offset_bytes(object.value, cell.byte_offset, cell.type.element.pointer()), .data = data},
                  {});
}

Datum Interpreter::load(const Datum& place, QualType type) {
  const ir::Type& held = types_.value_type(type);
  const Datum content = load_cell(place, types_.layout(type), 0);
  return content.is_unset() ? builder_.zero(held) : content;
}

void Interpreter::store(const Datum& place, QualType type, const Datum& datum) {
  store_cell(place, types_.layout(type), 0, datum);
}

void Interpreter::copy(const Datum& to, const Datum& from, QualType type) {
  const ObjectLayout& layout = types_.layout(type);
  llvm::SmallVector<Datum, 4> contents;
  for (int64_t i = 0; i < layout.size(); ++i) contents.push_back(load_cell(from, layout, i));
  for (int64_t i = 0; i < layout.size(); ++i) store_cell(to, layout, i, contents[i]);
  expressions_ += layout.size();
}

void Interpreter::copy_bytes(const Datum& to, QualType to_type, const Datum& from, QualType from_type) {
  const ObjectLayout &source = types_.layout(from_type), &target = types_.layout(to_type);
  if (context_.hasSameUnqualifiedType(to_type, from_type)) return copy(to, from, to_type);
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
  for (int64_t i = 0; i < layout.size(); ++i) store_cell(place, layout, i, {});
  expressions_ += layout.size();
}

}  // namespace tile2cu::frontend
