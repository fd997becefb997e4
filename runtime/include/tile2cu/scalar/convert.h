// Conversions between every pair of element types, each rounded once.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "tile2cu/scalar/types.h"

#if TILE2CU_SCALAR_PTX
// From libdevice. Of overlapping windows nvcc then converts each element once, which it does not with `asm`.
extern "C" __device__ float __nv_half2float(unsigned short bits);
#endif

namespace tile2cu::runtime {
namespace scalar {

/// A binary floating format of 8 or 16 bits. fp8 saturates, as the hardware's conversion does.
template <class T>
struct Format {
  using Bits = std::conditional_t<kIsOneOf<T, f16, bf16>, std::uint16_t, std::uint8_t>;
  static constexpr int kFraction = kIsOneOf<T, f16> ? 10 : kIsOneOf<T, bf16> ? 7 : kIsOneOf<T, e4m3> ? 3 : 2;
  static constexpr unsigned kSign = 1U << (8 * sizeof(Bits) - 1);
  static constexpr int kBias = static_cast<int>(kSign >> (kFraction + 1)) - 1;
  static constexpr unsigned kNan = kSign - 1;
  static constexpr bool kHasInfinity = !kIsOneOf<T, e4m3>;
  static constexpr unsigned kLargest = kHasInfinity ? kSign - (1U << kFraction) - 1 : kNan - 1;
  static constexpr unsigned kOverflow = sizeof(Bits) == 1 ? kLargest : kLargest + 1;
};

template <class T>
TILE2CU_SCALAR float decode(T value) {
  using F = Format<T>;
  const unsigned bits = runtime::bit_cast<typename F::Bits>(value);
  const unsigned magnitude = bits & F::kNan;
  const unsigned sign = (bits & F::kSign) != 0 ? 0x80000000U : 0U;
  if (magnitude > F::kLargest) {
    const bool is_infinite = F::kHasInfinity && magnitude == F::kLargest + 1;
    return runtime::bit_cast<float>(sign | (is_infinite ? 0x7f800000U : 0x7fffffffU));
  }
  // Moved into a float's fields, the number is off by the difference of the biases, subnormal or not.
  const auto scale = runtime::bit_cast<float>(static_cast<unsigned>(254 - F::kBias) << 23);
  return runtime::bit_cast<float>(sign | magnitude << (23 - F::kFraction)) * scale;
}

template <class T, Rounding R = Rounding::nearest>
TILE2CU_HOST_DEVICE T encode(double value) {
  using F = Format<T>;
  const auto bits = runtime::bit_cast<std::uint64_t>(value);
  const bool negative = bits >> 63 != 0;
  const int biased = static_cast<int>(bits >> 52 & 0x7ff);
  const std::uint64_t fraction = bits & ((1ULL << 52) - 1);
  std::uint64_t result = fraction != 0 ? F::kNan : F::kOverflow;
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
    if (result > F::kLargest) result = kIsDirected<R> && !outward ? F::kLargest : F::kOverflow;
  }
  return runtime::bit_cast<T>(static_cast<typename F::Bits>(result | (negative ? F::kSign : 0U)));
}

/// The exact value of a narrow floating number.
template <class T>
TILE2CU_SCALAR float widen(T value) {
  if constexpr (kIsOneOf<T, tf32>) {
    return runtime::bit_cast<float>(value);
  } else if constexpr (kIsOneOf<T, bf16>) {
    return runtime::bit_cast<float>(static_cast<unsigned>(runtime::bit_cast<std::uint16_t>(value)) << 16);
#if TILE2CU_SCALAR_PTX
  } else if constexpr (kIsOneOf<T, f16, e5m2>) {
    // e5m2 is the upper half of an f16.
    const auto bits = runtime::bit_cast<typename Format<T>::Bits>(value);
    return ::__nv_half2float(static_cast<std::uint16_t>(bits << (16 - 8 * sizeof(T))));
#if __CUDA_ARCH__ >= 890
  } else if constexpr (kIsOneOf<T, e4m3>) {
    float result;
    asm("{.reg .b32 both; .reg .b16 low, high; cvt.rn.f16x2.e4m3x2 both, %1; mov.b32 {low, high}, both;"
        " cvt.f32.f16 %0, low;}"
        : "=f"(result)
        : "h"(static_cast<std::uint16_t>(runtime::bit_cast<std::uint8_t>(value))));
    return result;
#endif
#endif
  } else {
    return scalar::decode(value);
  }
}

template <class T, Rounding R = Rounding::nearest>
TILE2CU_SCALAR T narrow(float value) {
  if constexpr (kIsOneOf<T, tf32>) {
    return runtime::bit_cast<T>(runtime::tf32_bits(value));
#if TILE2CU_SCALAR_PTX
  } else if constexpr (!kIsDirected<R> && kIsOneOf<T, f16, bf16>) {
    std::uint16_t bits;
    if constexpr (kIsOneOf<T, f16>) {
      asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    } else {
      asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    }
    return runtime::bit_cast<T>(bits);
#if __CUDA_ARCH__ >= 890
  } else if constexpr (!kIsDirected<R>) {
    std::uint16_t both;
    if constexpr (kIsOneOf<T, e4m3>) {
      asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(both) : "f"(value));
    } else {
      asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(both) : "f"(value));
    }
    return runtime::bit_cast<T>(static_cast<std::uint8_t>(both));
#endif
#endif
  } else {
    return scalar::encode<T, R>(value);
  }
}

/// `value` as a float, made odd if it is inexact, so that rounding it again to fewer bits equals rounding once.
template <class T>
TILE2CU_SCALAR float round_to_odd(T value) {
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    // Past 2^53 the low bits matter only as a sign that something follows.
    const bool is_large = ::fabs(static_cast<double>(value)) >= 0x1p53;
    const T sticky = (value & 0xfff) != 0 ? (value & ~T{0xfff}) | 0x800 : value;
    return scalar::round_to_odd(static_cast<double>(is_large ? sticky : value));
  } else if constexpr (std::is_integral_v<T> && sizeof(T) == 4) {
    const auto nearest = static_cast<float>(value);
    const T odd = (value & 0xff) != 0 ? (value & ~T{0xff}) | 0x100 : value;
    return ::fabsf(nearest) < 0x1p24F ? nearest : static_cast<float>(odd);
  } else if constexpr (sizeof(T) <= 2 || std::is_same_v<T, float>) {
    return static_cast<float>(value);
  } else {
    const auto exact = static_cast<double>(value);
    const auto nearest = static_cast<float>(exact);
    const double error = ::fabs(static_cast<double>(nearest)) - ::fabs(exact);
    const auto bits = runtime::bit_cast<std::uint32_t>(nearest);
    return runtime::bit_cast<float>(error > 0 ? (bits - 1) | 1U : bits | (error < 0 ? 1U : 0U));
  }
}

/// Out of range the result is undefined in the language. The CPU saturates, like the GPU, so that a padded element
/// does not upset a sanitizer.
template <class To, class From>
TILE2CU_SCALAR To truncate(From value) {
#if !TILE2CU_SCALAR_PTX
  constexpr auto kHighest = static_cast<To>(~0ULL >> (64 - 8 * sizeof(To) + std::is_signed_v<To>));
  constexpr auto kLowest = static_cast<To>(~kHighest);
  if (__builtin_isnan(value)) return 0;
  if (value >= static_cast<From>(kHighest)) return kHighest;
  if (value <= static_cast<From>(kLowest)) return kLowest;
#endif
  return static_cast<To>(value);
}

}  // namespace scalar

template <class To, class From>
TILE2CU_SCALAR To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (scalar::kIsNarrowFloat<From>) {
    return runtime::convert<To>(scalar::widen(value));
  } else if constexpr (std::is_integral_v<From> && scalar::kIsOneOf<To, f16, e4m3, e5m2>) {
    return scalar::narrow<To>(runtime::convert<float>(value));  // Exact as far as these types reach.
  } else if constexpr (scalar::kIsNarrowFloat<To>) {
    return scalar::narrow<To>(scalar::round_to_odd(value));
  } else if constexpr (std::is_same_v<To, float> && std::is_integral_v<From> && sizeof(From) <= 2) {
    // The GPU's conversion from narrow integers has an eighth of an addition's rate.
#if TILE2CU_SCALAR_PTX && __CUDA_ARCH__ >= 900
    float result;
    asm("cvt.rn.f32.s32 %0, %1;" : "=f"(result) : "r"(int{value}));
    return result;
#else
    // The integer becomes the low bits of 1.5 * 2^23.
    return runtime::bit_cast<float>(0x4B400000 + value) - 0x1.8p23F;
#endif
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != From{};
  } else if constexpr (std::is_pointer_v<To> || std::is_pointer_v<From>) {
    return (To)value;  // May be any of the named casts.
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    return scalar::truncate<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace tile2cu::runtime
