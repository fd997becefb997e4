// A bit-field is read and written through the bytes that hold it, so no alignment is needed and no neighbour is
// touched.
#include <climits>

#include "frontend/lower/interpreter.h"

namespace tile2cu::frontend {

std::pair<Datum, clang::QualType> Interpreter::byte_of_bit_field(const Datum& place, QualType type, int index) {
  Datum first = place;
  first.first_bit = first.bits = 0;
  const QualType byte = context_.UnsignedCharTy;
  const bool is_const = !first.is_local() && first.value->element().is_const;
  return {element(first, is_const ? byte.withConst() : byte, index),
          type.isVolatileQualified() ? byte.withVolatile() : byte};
}

ir::Value* Interpreter::load_bits(const Datum& place, QualType type) {
  using ir::Math;
  const ir::Element held = types_.value_type(type).element;
  const bool is_wide = held.bytes() > 4;
  const ir::Element word = is_wide ? ir::Scalar::U64 : ir::Scalar::U32;
  ir::Value* bits = builder_.integer(word, 0);
  for (int index = 0; index * CHAR_BIT < place.first_bit + place.bits; ++index) {
    const auto [byte, byte_type] = byte_of_bit_field(place, type, index);
    const int position = index * CHAR_BIT - place.first_bit;
    ir::Value* part = builder_.convert(load(byte, byte_type).value, word);
    part = builder_.math(position < 0 ? Math::ShiftRight : Math::ShiftLeft, part, std::abs(position));
    bits = builder_.math(Math::Or, {bits, part});
  }
  if (!held.is_signed_integer()) {
    const auto mask = static_cast<int64_t>(llvm::maskTrailingOnes<uint64_t>(place.bits));
    return builder_.convert(builder_.math(Math::And, bits, mask), held);
  }
  const int spare = word.bits() - place.bits;
  bits = builder_.convert(builder_.math(Math::ShiftLeft, bits, spare), is_wide ? ir::Scalar::I64 : ir::Scalar::I32);
  return builder_.convert(builder_.math(Math::ShiftRight, bits, spare), held);
}

void Interpreter::store_bits(const Datum& place, QualType type, ir::Value* content) {
  using ir::Math;
  ir::Value* bits = builder_.convert(content, content->element().bytes() > 4 ? ir::Scalar::U64 : ir::Scalar::U32);
  for (int index = 0; index * CHAR_BIT < place.first_bit + place.bits; ++index) {
    const auto [byte, byte_type] = byte_of_bit_field(place, type, index);
    const int position = index * CHAR_BIT - place.first_bit;
    const int64_t mask = llvm::maskTrailingOnes<uint8_t>(std::min(place.bits - position, CHAR_BIT)) &
                         llvm::maskTrailingZeros<uint8_t>(std::max(-position, 0));
    ir::Value* part = builder_.math(position < 0 ? Math::ShiftLeft : Math::ShiftRight, bits, std::abs(position));
    part = builder_.math(Math::And, builder_.convert(part, ir::Scalar::U8), mask);
    if (mask != UINT8_MAX)
      part = builder_.math(Math::Or, {builder_.math(Math::And, load(byte, byte_type).value, ~mask), part});
    store(byte, byte_type, part);
  }
}

}  // namespace tile2cu::frontend
