// The element types and their bits.
#pragma once

#include <cstdint>
#include <type_traits>

// The toolkit's headers for these take seconds to compile, so whoever uses a type includes its header.
struct __half;
struct __nv_bfloat16;
struct __nv_fp4_e2m1;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
struct __nv_fp8_e8m0;
struct __nv_fp8_ue5m3;
struct __nv_tf32;

#if defined(__CUDACC__) || defined(__CUDA__)
#define TILE2CU_HOST_DEVICE __attribute__((host)) __attribute__((device))
#else
#define TILE2CU_HOST_DEVICE
#endif

#define TILE2CU_SCALAR TILE2CU_HOST_DEVICE inline __attribute__((always_inline))

#if defined(__CUDA_ARCH__) && !defined(TILE2CU_ON_CPU) && !defined(__TILE2CU_PARSING__)
#define TILE2CU_SCALAR_PTX 1
#else
#define TILE2CU_SCALAR_PTX 0
#endif

namespace tile2cu::runtime {

using f16 = ::__half;
using bf16 = ::__nv_bfloat16;
using tf32 = ::__nv_tf32;
using e4m3 = ::__nv_fp8_e4m3;
using e5m2 = ::__nv_fp8_e5m2;
using e2m1 = ::__nv_fp4_e2m1;
using e8m0 = ::__nv_fp8_e8m0;
using ue5m3 = ::__nv_fp8_ue5m3;

/// `unfused` rounds as `nearest` does, and keeps nvcc from making one FMA of a product and a sum.
enum class Rounding : std::uint8_t { nearest, zero, down, up, approximate, full, away, unfused };

namespace scalar {

template <class T, class... Choices>
inline constexpr bool kIsOneOf = (std::is_same_v<T, Choices> || ...);

/// An e2m1 has the low half of its byte.
template <class T>
inline constexpr bool kIsByteFloat = kIsOneOf<T, e4m3, e5m2, e2m1, e8m0, ue5m3>;

/// The floating types that are computed with as float.
template <class T>
inline constexpr bool kIsNarrowFloat = kIsOneOf<T, f16, bf16, tf32> || kIsByteFloat<T>;

template <Rounding R>
inline constexpr bool kIsDirected = R == Rounding::zero || R == Rounding::down || R == Rounding::up;

}  // namespace scalar

template <class To, class From>
TILE2CU_SCALAR To bit_cast(From value) {
  return __builtin_bit_cast(To, value);
}

/// The bits of the tf32 number nearest to `value`, ties to even.
TILE2CU_SCALAR std::uint32_t tf32_bits(float value) {
#if TILE2CU_SCALAR_PTX && __CUDA_ARCH__ >= 900
  std::uint32_t bits;
  asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
  return bits;
#else
  const auto bits = runtime::bit_cast<std::uint32_t>(value);
  const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
  return (is_nan ? 0x7fffffffU : bits + 0xfffU + (bits >> 13 & 1U)) & 0xffffe000U;
#endif
}

}  // namespace tile2cu::runtime
