#include "frontend/lower/datum.h"

#include <llvm/ADT/STLExtras.h>

#include <array>
#include <bit>
#include <numeric>

#include "frontend/lower/refusal.h"

namespace tile2cu::frontend {

using ir::Math;
using ir::Scalar;

bool Datum::reaches(Address address) const {
  return llvm::any_of(targets, [&](AddressRange range) { return range.begin <= address && address < range.end; });
}

int64_t Datum::span() const {
  int64_t cells = 0;
  for (const AddressRange range : targets) cells += range.end - range.begin;
  return cells;
}

Datum Datum::moved(int64_t cells) const {
  Datum result = *this;
  result.offset += cells;
  return result;
}

Datum Datum::moved(ir::Builder& builder, ir::Value* count, int64_t cells_each) const {
  count = builder.convert(count, Scalar::I32);
  if (const auto known = ir::integer_of(count)) return moved(*known * cells_each);
  Datum result = *this;
  ir::Value* cells = builder.math(Math::Mul, count, cells_each);
  result.value = value ? builder.math(Math::Add, {value, cells}) : cells;
  result.stride = std::gcd(stride, cells_each);
  return result;
}

ir::Value* value_of(ir::Builder& builder, const Datum& datum, const ir::Type& type) {
  if (datum.is_local()) {
    refuse("local variables and constants of tile code are not in memory, so their address cannot be used here; ",
           "pass a pointer to global memory");
  }
  return datum.value ? datum.value : builder.zero(type);
}

ir::Value* index_of(ir::Builder& builder, const Datum& pointer, Address base) {
  if (!pointer.is_local() && pointer.value && !ir::constant_of(pointer.value)) {
    refuse("a pointer or reference cannot refer to a local variable on one path and to global memory on another; ",
           "choose between the values instead");
  }
  if (pointer.is_local() && pointer.value) return builder.math(Math::Add, pointer.value, pointer.offset - base);
  return builder.integer(Scalar::I32, pointer.offset - base);
}

bool overlays(const ir::Type& a, const ir::Type& b) {
  return a.shape == b.shape && a.element.bytes() == b.element.bytes() &&
         (a.element == Scalar::Void) == (b.element == Scalar::Void);
}

Datum reinterpret(ir::Builder& builder, const Datum& datum, const ir::Type& type) {
  if (datum.is_unset() || (datum.is_local() && type.element.is_pointer())) return datum;
  ir::Value* value = value_of(builder, datum, type);
  const ir::Element from = value->element(), to = type.element;
  if (from == to) return value;
  if (from.is_floating() == to.is_floating()) {
    return from.is_floating() ? builder.bitcast(value, to) : builder.convert(value, to);
  }
  // Only plain integers share their bits with floating types.
  const ir::Element other = from.is_floating() ? to : from;
  const ir::Element bits = other.is_pointer() ? Scalar::U64 : other.is_bool() ? Scalar::U8 : other;
  return from.is_floating() ? builder.convert(builder.bitcast(value, bits), to)
                            : builder.bitcast(builder.convert(value, bits), to);
}

Datum assemble(ir::Builder& builder, llvm::ArrayRef<CellType> cells, llvm::ArrayRef<Datum> contents,
               const CellType& wanted) {
  constexpr int kByteBits = 8;
  const ir::Element bits = unsigned_like(wanted.type.element);
  ir::Value* result = builder.integer(bits, 0);
  for (const auto [cell, content] : llvm::zip_equal(cells, contents)) {
    const int64_t ahead = cell.byte_offset - wanted.byte_offset;
    if (cell.is_empty() || ahead >= bits.bytes() || -ahead >= cell.type.element.bytes()) continue;
    if (ahead == 0 && overlays(cell.type, wanted.type)) return reinterpret(builder, content, wanted.type);
    const ir::Type cell_bits{unsigned_like(cell.type.element)};
    ir::Value* part = value_of(builder, reinterpret(builder, content, cell_bits), cell_bits);
    part = builder.convert(builder.math(Math::ShiftRight, part, std::max<int64_t>(-ahead, 0) * kByteBits), bits);
    result =
        builder.math(Math::Or, {result, builder.math(Math::ShiftLeft, part, std::max<int64_t>(ahead, 0) * kByteBits)});
  }
  return reinterpret(builder, result, wanted.type);
}

ir::Element unsigned_like(ir::Element type) {
  constexpr std::array kBySize{Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64};
  return kBySize.at(std::countr_zero(static_cast<unsigned>(type.bytes())));
}

Datum Alternatives::with(ir::Value* chosen) const {
  Datum result = form;
  result.value = chosen;
  return result;
}

Alternatives alternatives(ir::Builder& first_builder, const Datum& first, ir::Builder& second_builder,
                          const Datum& second, const ir::Type& type) {
  if (!first.is_local() && !second.is_local()) {
    return {value_of(first_builder, first, type), value_of(second_builder, second, type), {}};
  }
  Datum form;
  form.targets = first.targets;
  for (const AddressRange range : second.targets) {
    if (!llvm::is_contained(form.targets, range)) form.targets.push_back(range);
  }
  form.offset = form.targets.front().begin;
  form.stride = 1;
  return {index_of(first_builder, first, form.offset), index_of(second_builder, second, form.offset), form};
}

Datum choose(ir::Builder& builder, ir::Value* condition, const Datum& first, const Datum& second,
             const ir::Type& type) {
  if (first == second) return first;
  const Alternatives both = alternatives(builder, first, builder, second, type);
  return both.with(builder.select(condition, both.first, both.second));
}

}  // namespace tile2cu::frontend
