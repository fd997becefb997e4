// The wrappers of device/ptx/pairs.h, for the CPU.
#pragma once

#include <tile2cu/device/types.h>
#include <tile2cu/scalar.h>

namespace tile2cu::runtime::detail {

TILE2CU_WRAPPER uint32_t spread_top_bits(uint32_t pair) { return (pair >> 15 & 0x10001) * 0xFFFF; }

TILE2CU_WRAPPER uint32_t mask_and_flip(uint32_t bits, uint32_t mask, uint32_t flipped) {
  return (bits & mask) ^ flipped;
}

TILE2CU_WRAPPER uint32_t add_if(bool condition, uint32_t sum, uint32_t term) { return condition ? sum + term : sum; }

template <class T, class From>
TILE2CU_WRAPPER uint32_t pack_saturated(From low, From high, uint32_t above) {
  const auto bits = [](From x) { return uint32_t{static_cast<Bits<sizeof(T)>>(scalar::truncate<T>(::rint(1.0 * x)))}; };
  return sizeof(T) == 1 ? bits(low) | bits(high) << 8 | above << 16 : bits(low) | bits(high) << 16;
}

template <PairMath M, class T>
TILE2CU_WRAPPER uint32_t on_float_pairs(uint32_t a, uint32_t b = 0, uint32_t c = 0) {
  if constexpr (M == PairMath::negate) return a ^ 0x80008000;
  if constexpr (M == PairMath::abs) return a & 0x7FFF7FFF;
  uint32_t pair = 0;
  for (const int shift : {0, 16}) {
    const auto half = [&](uint32_t word) { return runtime::bit_cast<T>(static_cast<uint16_t>(word >> shift)); };
    const T x = half(a), y = half(b);
    const T result = M == PairMath::add   ? runtime::add(x, y)
                     : M == PairMath::sub ? runtime::sub(x, y)
                     : M == PairMath::mul ? runtime::mul(x, y)
                     : M == PairMath::min ? runtime::min(x, y)
                     : M == PairMath::max ? runtime::max(x, y)
                                          : runtime::fma(x, y, half(c));
    pair |= uint32_t{runtime::bit_cast<uint16_t>(result)} << shift;
  }
  return pair;
}

}  // namespace tile2cu::runtime::detail
