#include "operands.h"

#include <algorithm>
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

// The power of two in the exponent field of a number whose format's smallest normal number is `least`.
float scale_of(float value, float least) {
  return value == 0 ? 0 : std::max(std::bit_cast<float>(std::bit_cast<uint32_t>(value) & 0x7F800000), least);
}

// All terms are cut off 13 bits below the largest exponent among them, and the sum keeps 13 bits of its fraction.
float narrow_sum(float before, const float* a, const float* b, ptrdiff_t b_stride, Operand type) {
  constexpr int kFractionBits = 13;
  const float least = type == Operand::e4m3 ? 0x1p-6F : 0x1p-14F;
  float largest = scale_of(before, std::numeric_limits<float>::min());
  for (int k = 0; k < kProductBytes; ++k)
    largest = std::max(largest, scale_of(a[k], least) * scale_of(b[k * b_stride], least));
  if (largest == 0) return 0;
  const double units = double{1 << kFractionBits} / largest;
  auto total = static_cast<int32_t>(before * units);
  for (int k = 0; k < kProductBytes; ++k) total += static_cast<int32_t>(a[k] * b[k * b_stride] * units);
  return std::bit_cast<float>(std::bit_cast<uint32_t>(static_cast<float>(total / units)) & ~0U << (23 - kFractionBits));
}

}  // namespace

float from_half(uint32_t bits) {
  if ((bits & 0x7C00) == 0x7C00) return std::bit_cast<float>((bits & 0x8000) << 16 | 0x7F800000 | (bits & 0x3FF) << 13);
  return widen(bits, 5, 10, 0x1p112F);
}

uint32_t half_bits(double value) { return std::bit_cast<uint16_t>(static_cast<_Float16>(value)); }

float toward_zero(double exact) {
  const auto nearest = static_cast<float>(exact);
  const bool is_outside = std::abs(nearest) > std::abs(exact) && std::isfinite(nearest);
  return std::bit_cast<float>(std::bit_cast<uint32_t>(nearest) - is_outside);
}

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

void decode(ProductKind kind, Operand type, const void* data, int bytes, float* values, int stride) {
  if (kind != ProductKind::f4) return decode(type, data, bytes, values, stride);
  for (int i = 0; i < 2 * bytes; ++i, values += stride)
    *values = widen(static_cast<const uint8_t*>(data)[i / 2] >> i % 2 * 4, 2, 1, 0x1p126F);
}

int element_bits(ProductKind kind) {
  constexpr int kBits[] = {16, 32, 8, 4};
  return kBits[static_cast<int>(kind)];
}

double decode_scale(uint8_t bits, bool is_power) {
  if (!is_power) return from_e4m3(bits & 0x7F);
  constexpr uint64_t kRebias = 1023 - 127;
  return bits == 0xFF ? std::numeric_limits<double>::quiet_NaN() : std::bit_cast<double>((bits + kRebias) << 52);
}

void WarpRows::set_fragment(Operand type, int lane, const uint32_t* registers) {
  const int per_word = 4 / bytes_of(type);
  for (int r = 0; r < 4; ++r) {
    const int k = per_word * (lane % 4 + 4 * (r / 2));
    decode(type, registers + r, 4, &values[lane / 4 + 8 * (r % 2)][k], 1);
  }
}

void multiply(Operand type, const WarpRows& a, const float* b, int columns, void* const* accumulators, bool accumulate,
              bool is_narrow) {
  const ptrdiff_t depth = kProductBytes / bytes_of(type);
  for (int column = 0; column < columns; column += 8) {
    for (int row = 0; row < 16; ++row) {
      Sums sums = {};
      for (ptrdiff_t k = 0; k < depth; ++k)
        sums += a.values[row][k] * *reinterpret_cast<const Sums*>(b + k * columns + column);
      for (int i = 0; i < 8; ++i) {
        // Four lanes hold pairs of this row and of the one 8 away.
        void* const lane = accumulators[row % 8 * 4 + i / 2];
        const int place = column / 2 + row / 8 * 2 + i % 2;
        if (is_integer(type)) {
          uint32_t& d = static_cast<uint32_t*>(lane)[place];
          d = (accumulate ? d : 0) + static_cast<int32_t>(sums[i]);
          continue;
        }
        float& d = static_cast<float*>(lane)[place];
        const float before = accumulate ? d : 0;
        d = toward_zero(double{before} + sums[i]);
        if (is_narrow && std::isfinite(d)) d = narrow_sum(before, a.values[row], b + column + i, columns, type);
      }
    }
  }
}

}  // namespace tile2cu::emulator
