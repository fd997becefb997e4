// The floating formats of 4, 8 and 16 bits, by integer arithmetic: for the CPU, and for GPUs that lack an instruction.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "tile2cu/scalar/types.h"

namespace tile2cu::runtime::scalar {

/// Those of a byte saturate, as the hardware's conversions do. The sign of e8m0 and ue5m3 falls outside their bits.
template <class T>
struct Format {
  using Bits = std::conditional_t<kIsByteFloat<T>, std::uint8_t, std::uint16_t>;
  static constexpr int kFraction = kIsOneOf<T, f16>           ? 10
                                   : kIsOneOf<T, bf16>        ? 7
                                   : kIsOneOf<T, e4m3, ue5m3> ? 3
                                   : kIsOneOf<T, e5m2>        ? 2
                                   : kIsOneOf<T, e2m1>        ? 1
                                                              : 0;
  static constexpr unsigned kSign = kIsOneOf<T, e2m1>          ? 8
                                    : kIsOneOf<T, e8m0, ue5m3> ? 256
                                                               : 1U << (8 * sizeof(Bits) - 1);
  static constexpr int kBias = static_cast<int>(kSign >> (kFraction + 1)) - 1;
  /// What NaN becomes. In e2m1 that is the largest number.
  static constexpr unsigned kNan = kSign - 1;
  static constexpr bool kHasInfinity = kIsOneOf<T, f16, bf16, e5m2>;
  static constexpr unsigned kLargest = kHasInfinity        ? kSign - (1U << kFraction) - 1
                                       : kIsOneOf<T, e2m1> ? kNan
                                                           : kNan - 1;

  /// The bits of the float with the value of a normal magnitude are `(magnitude << kShift) + kRebias`.
  static constexpr int kShift = 23 - kFraction;
  static constexpr unsigned kRebias = static_cast<unsigned>(127 - kBias) << 23;
  /// The bits of the float whose last place is worth the least subnormal number.
  static constexpr unsigned kSubnormalBase = kRebias + (static_cast<unsigned>(kShift + 1) << 23);
};

/// No step depends on subnormal floats, which a compiler's flag may flush.
template <class T>
TILE2CU_SCALAR float decode(T value) {
  using F = Format<T>;
  const unsigned bits = runtime::bit_cast<typename F::Bits>(value);
  const unsigned magnitude = bits & F::kNan;
  unsigned result = (magnitude << F::kShift) + F::kRebias;
  if constexpr (kIsOneOf<T, e8m0>) {
    result = magnitude == 0 ? 0x00400000U : result;
  } else if (magnitude < 1U << F::kFraction) {
    result = runtime::bit_cast<unsigned>(runtime::bit_cast<float>(F::kSubnormalBase + magnitude) -
                                         runtime::bit_cast<float>(F::kSubnormalBase));
  }
  if (magnitude > F::kLargest) result = F::kHasInfinity && magnitude == F::kLargest + 1 ? 0x7f800000U : 0x7fffffffU;
  return runtime::bit_cast<float>(result | (bits & F::kSign) * (0x80000000U / F::kSign));
}

/// To nearest, but e8m0 rounds the magnitude up, unless `R` is `zero`.
template <class T, Rounding R = Rounding::nearest>
TILE2CU_SCALAR T encode_byte(float value) {
  using F = Format<T>;
  constexpr unsigned kLimit = (F::kLargest << F::kShift) + F::kRebias, kLost = (1U << F::kShift) - 1;
  const auto bits = runtime::bit_cast<unsigned>(value);
  const unsigned magnitude = bits & 0x7fffffffU, clamped = magnitude < kLimit ? magnitude : kLimit;
  unsigned result = 0;
  if constexpr (kIsOneOf<T, e8m0>) {
    result = (clamped + (R == Rounding::zero || clamped <= 0x00400000U ? 0 : kLost)) >> F::kShift;
  } else if (clamped < F::kRebias + (1U << 23)) {
    const float sum = runtime::bit_cast<float>(clamped) + runtime::bit_cast<float>(F::kSubnormalBase);
    result = runtime::bit_cast<unsigned>(sum) - F::kSubnormalBase;
  } else {
    result = (clamped - F::kRebias + kLost / 2 + (clamped >> F::kShift & 1)) >> F::kShift;
  }
  result = magnitude > 0x7f800000U ? F::kNan : result | (bits >> 31) * F::kSign;
  return runtime::bit_cast<T>(static_cast<std::uint8_t>(result));
}

/// For 16 bits.
template <class T, Rounding R = Rounding::nearest>
TILE2CU_HOST_DEVICE T encode(double value) {
  using F = Format<T>;
  const auto bits = runtime::bit_cast<std::uint64_t>(value);
  const bool negative = bits >> 63 != 0;
  const int biased = static_cast<int>(bits >> 52 & 0x7ff);
  const std::uint64_t fraction = bits & ((1ULL << 52) - 1);
  std::uint64_t result = fraction != 0 ? F::kNan : F::kLargest + 1;
  if (biased != 0x7ff) {
    const int exponent = biased - 1023 + F::kBias;
    const int lost = 52 - F::kFraction + (exponent < 1 ? 1 - exponent : 0);
    const int shift = lost < 60 ? lost : 60;
    const std::uint64_t significand = biased == 0 ? fraction : fraction | 1ULL << 52;
    const std::uint64_t unit = 1ULL << shift;
    const bool outward = R == (negative ? Rounding::down : Rounding::up);
    std::uint64_t carry = unit / 2 - 1 + (significand >> shift & 1);
    if (kIsDirected<R>) carry = outward ? unit - 1 : 0;
    result = (significand + carry) >> shift;
    if (exponent > 1) result += static_cast<std::uint64_t>(exponent - 1) << F::kFraction;
    if (result > F::kLargest) result = kIsDirected<R> && !outward ? F::kLargest : F::kLargest + 1;
  }
  return runtime::bit_cast<T>(static_cast<typename F::Bits>(result | (negative ? F::kSign : 0U)));
}

}  // namespace tile2cu::runtime::scalar
