// Conversions between every pair of element types, each rounded once.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "tile2cu/scalar/formats.h"

#if TILE2CU_SCALAR_PTX
// From libdevice. Of overlapping windows nvcc then converts each element once, which it does not with `asm`.
extern "C" __device__ float __nv_half2float(unsigned short bits);
#endif

namespace tile2cu::runtime {
namespace scalar {

/// The exact value of a narrow floating number.
template <class T>
TILE2CU_SCALAR float widen(T value) {
  if constexpr (kIsOneOf<T, tf32>) {
    return runtime::bit_cast<float>(value);
  } else if constexpr (kIsOneOf<T, bf16>) {
#if TILE2CU_SCALAR_PTX
    // For the upper half of a word, nvcc makes two instructions of a shift.
    float result;
    asm("mov.b32 %0, {0, %1};" : "=f"(result) : "h"(runtime::bit_cast<std::uint16_t>(value)));
    return result;
#else
    return runtime::bit_cast<float>(static_cast<unsigned>(runtime::bit_cast<std::uint16_t>(value)) << 16);
#endif
#if TILE2CU_SCALAR_PTX
  } else if constexpr (kIsOneOf<T, f16, e5m2>) {
    // e5m2 is the upper half of an f16.
    const auto bits = runtime::bit_cast<typename Format<T>::Bits>(value);
    return ::__nv_half2float(static_cast<std::uint16_t>(bits << (16 - 8 * sizeof(T))));
  } else if constexpr (kIsOneOf<T, e2m1>) {
    // Moved into the fields of an f16, the number is off by the difference of the biases, subnormal or not.
    const unsigned bits = runtime::bit_cast<std::uint8_t>(value);
    return ::__nv_half2float(static_cast<std::uint16_t>((bits & 7) << 9 | (bits & 8) << 12)) * 0x1p14F;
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
  if constexpr (kIsOneOf<T, tf32> && (R == Rounding::zero || R == Rounding::away)) {
    const auto bits = runtime::bit_cast<std::uint32_t>(value);
    const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
    return runtime::bit_cast<T>((is_nan ? 0x7fffffffU : bits + (R == Rounding::away ? 0x1000U : 0U)) & 0xffffe000U);
  } else if constexpr (kIsOneOf<T, tf32>) {
    return runtime::bit_cast<T>(runtime::tf32_bits(value));
#if TILE2CU_SCALAR_PTX
  } else if constexpr (R == Rounding::zero && kIsOneOf<T, f16, bf16>) {
    std::uint16_t bits;
    if constexpr (kIsOneOf<T, f16>) {
      asm("cvt.rz.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    } else {
      asm("cvt.rz.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    }
    return runtime::bit_cast<T>(bits);
  } else if constexpr (!kIsDirected<R> && kIsOneOf<T, f16, bf16>) {
    std::uint16_t bits;
    if constexpr (kIsOneOf<T, f16>) {
      asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    } else {
      asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    }
    return runtime::bit_cast<T>(bits);
#if __CUDA_ARCH__ >= 890
  } else if constexpr (kIsOneOf<T, e4m3, e5m2>) {
    std::uint16_t both;
    if constexpr (kIsOneOf<T, e4m3>) {
      asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(both) : "f"(value));
    } else {
      asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(both) : "f"(value));
    }
    return runtime::bit_cast<T>(static_cast<std::uint8_t>(both));
#endif
#endif
  } else if constexpr (kIsByteFloat<T>) {
    return scalar::encode_byte<T, R>(value);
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
  } else if constexpr (std::is_integral_v<From> && scalar::kIsOneOf<To, f16, e4m3, e5m2, e2m1, ue5m3>) {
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

/// To a narrower floating type, in another mode than that of `convert`.
template <class To, Rounding R, class From>
TILE2CU_SCALAR To convert_rounded(From value) {
  if constexpr (scalar::kIsNarrowFloat<From>) {
    return scalar::narrow<To, R>(scalar::widen(value));
  } else if constexpr (scalar::kIsNarrowFloat<To>) {
    return scalar::narrow<To, R>(scalar::round_to_odd(value));
  } else {
#if TILE2CU_SCALAR_PTX
    return R == Rounding::zero   ? ::__double2float_rz(value)
           : R == Rounding::down ? ::__double2float_rd(value)
                                 : ::__double2float_ru(value);
#else
    const auto nearest = static_cast<float>(value);
    const bool rises = R == Rounding::up || (R == Rounding::zero && value < 0);
    return (rises ? nearest < value : nearest > value) ? ::nextafterf(nearest, rises ? HUGE_VALF : -HUGE_VALF)
                                                       : nearest;
#endif
  }
}

}  // namespace tile2cu::runtime
