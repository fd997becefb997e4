#include "operands.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace tile2cu::emulator {
namespace {

// Moves the fields of a narrow float into a float's, and then corrects the exponent's bias.
float widen(uint32_t bits, int exponent_bits, int fraction_bits, float rebias) {
  const int width = exponent_bits + fraction_bits;
  const float magnitude = std::bit_cast<float>((bits & ((1U << width) - 1)) << (23 - fraction_bits)) * rebias;
  return (bits >> width & 1) != 0 ? -magnitude : magnitude;
}

float from_half(uint32_t bits) {
  if ((bits & 0x7C00) == 0x7C00) return std::bit_cast<float>((bits & 0x8000) << 16 | 0x7F800000 | (bits & 0x3FF) << 13);
  return widen(bits, 5, 10, 0x1p112F);
}

float from_e4m3(uint32_t bits) {
  return (bits & 0x7F) == 0x7F ? std::numeric_limits<float>::quiet_NaN() : widen(bits, 4, 3, 0x1p120F);
}

template <class Bits, class Convert>
void decode_as(const void* data, int bytes, float* values, int stride, Convert convert) {
  for (size_t offset = 0; offset < static_cast<size_t>(bytes); offset += sizeof(Bits), values += stride) {
    Bits bits;
    std::memcpy(&bits, static_cast<const char*>(data) + offset, sizeof(bits));
    *values = convert(bits);
  }
}

}  // namespace

void decode(Operand type, const void* data, int bytes, float* values, int stride) {
  switch (type) {
    case Operand::f16:
      return decode_as<uint16_t>(data, bytes, values, stride, from_half);
    case Operand::bf16:
      return decode_as<uint16_t>(data, bytes, values, stride,
                                 [](uint32_t bits) { return std::bit_cast<float>(bits << 16); });
    case Operand::tf32:  // truncated, not rounded
      return decode_as<uint32_t>(data, bytes, values, stride,
                                 [](uint32_t bits) { return std::bit_cast<float>(bits & ~0x1FFFU); });
    case Operand::e4m3:
      return decode_as<uint8_t>(data, bytes, values, stride, from_e4m3);
    case Operand::e5m2:
      return decode_as<uint8_t>(data, bytes, values, stride, [](uint32_t bits) { return from_half(bits << 8); });
    case Operand::s8:
      return decode_as<int8_t>(data, bytes, values, stride, [](int8_t value) { return static_cast<float>(value); });
    case Operand::u8:
      return decode_as<uint8_t>(data, bytes, values, stride, [](uint8_t value) { return static_cast<float>(value); });
  }
}

void WarpRows::set_fragment(Operand type, int lane, const uint32_t* registers) {
  const int per_word = 4 / bytes_of(type);
  for (int r = 0; r < 4; ++r) {
    const int k = per_word * (lane % 4 + 4 * (r / 2));
    decode(type, registers + r, 4, &values[lane / 4 + 8 * (r % 2)][k], 1);
  }
}

void multiply(Operand type, const WarpRows& a, const float* b, int columns, void* const* accumulators,
              bool accumulate) {
  using Sums = float __attribute__((vector_size(32), aligned(4)));
  const ptrdiff_t depth = kProductBytes / bytes_of(type);
  for (int column = 0; column < columns; column += 8) {
    for (int row = 0; row < 8; ++row) {
      Sums sums[2] = {};  // of this row and of the one 8 below, which the same four lanes hold
      for (ptrdiff_t k = 0; k < depth; ++k) {
        const Sums b_row = *reinterpret_cast<const Sums*>(b + k * columns + column);
        sums[0] += a.values[row][k] * b_row;
        sums[1] += a.values[row + 8][k] * b_row;
      }
      for (int t = 0; t < 4; ++t) {
        const float own[] = {sums[0][2 * t], sums[0][2 * t + 1], sums[1][2 * t], sums[1][2 * t + 1]};
        if (is_integer(type)) {
          uint32_t* d = static_cast<uint32_t*>(accumulators[4 * row + t]) + column / 2;
          for (int i = 0; i < 4; ++i) d[i] = (accumulate ? d[i] : 0) + static_cast<int32_t>(own[i]);
        } else {
          float* d = static_cast<float*>(accumulators[4 * row + t]) + column / 2;
          for (int i = 0; i < 4; ++i) d[i] = accumulate ? d[i] + own[i] : own[i];
        }
      }
    }
  }
}

}  // namespace tile2cu::emulator
