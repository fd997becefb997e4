#include "frontend/lower/datum.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <array>
#include <bit>
#include <climits>
#include <numeric>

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

NotInMemory::NotInMemory(const Datum& pointer)
    : Refusal(
          "this needs its object to be in memory, but tiles, results of calls and what holds a tile, an 'optional' "
          "or a 'variant' are not; copy the numbers into a local array, or store the tile in a shared array"),
      targets(pointer.targets) {}

ir::Value* value_of(ir::Builder& builder, const Datum& datum, const ir::Type& type) {
  if (datum.is_local()) throw NotInMemory(datum);
  return datum.value ? datum.value : builder.zero(type);
}

ir::Value* index_of(ir::Builder& builder, const Datum& pointer, Address base) {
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

Datum overwrite(ir::Builder& builder, const CellType& cell, const Datum& old, const CellType& written,
                const Datum& content) {
  const int64_t size = cell.type.element.bytes(), ahead = written.byte_offset - cell.byte_offset;
  const int64_t first = std::max<int64_t>(ahead, 0), end = std::min(ahead + written.type.element.bytes(), size);
  if (end - first == size) return assemble(builder, written, content, cell);
  const CellType bits{{unsigned_like(cell.type.element)}, cell.byte_offset};
  const uint64_t replaced = llvm::maskTrailingOnes<uint64_t>((end - first) * CHAR_BIT) << (first * CHAR_BIT);
  ir::Value* kept = builder.math(Math::And, value_of(builder, reinterpret(builder, old, bits.type), bits.type),
                                 static_cast<int64_t>(~replaced));
  return reinterpret(builder, builder.math(Math::Or, {kept, assemble(builder, written, content, bits).value}),
                     cell.type);
}

void require_comparable(const Datum& first, const Datum& second) {
  for (const auto& [local, other] : {std::tie(first, second), std::tie(second, first)}) {
    const bool is_in_memory = !other.is_local() && other.value && !ir::constant_of(other.value);
    if (local.is_local() && (is_in_memory || (other.is_local() && local.first_byte != other.first_byte)))
      throw NotInMemory(local);
  }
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
  require_comparable(first, second);
  Datum form;
  form.first_byte = std::max(first.first_byte, second.first_byte);
  form.targets = first.targets;
  for (const AddressRange range : second.targets) {
    if (!llvm::is_contained(form.targets, range)) form.targets.push_back(range);
  }
  form.offset = form.origin();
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
