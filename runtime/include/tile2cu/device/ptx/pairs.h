// Instructions on words that hold several narrow numbers.
#pragma once

#include <tile2cu/device/ptx/assembly.h>

namespace tile2cu::runtime::detail {

// Fills each half with its top bit.
TILE2CU_WRAPPER uint32_t spread_top_bits(uint32_t pair) {
  asm("prmt.b32 %0, %0, 0, 0xBB99;" : "+r"(pair));
  return pair;
}

// With two constants, nvcc would make two instructions.
TILE2CU_WRAPPER uint32_t mask_and_flip(uint32_t bits, uint32_t mask, uint32_t flipped) {
  asm("lop3.b32 %0, %0, %1, %2, 0x6A;" : "+r"(bits) : "r"(mask), "r"(flipped));
  return bits;
}

// Since sm_89.
template <class T>
TILE2CU_WRAPPER uint32_t fp8_to_halves(uint16_t both) {
  using Type = Pasted<Text(std::is_same_v<T, __nv_fp8_e4m3> ? "e4m3" : "e5m2", "x2")>;
  uint32_t halves;
  asm("cvt.rn.f16x2.%2 %0, %1;" : "=r"(halves) : "h"(both), "C"(Type::text));
  return halves;
}

// One instruction under a predicate, where nvcc would select and then add.
TILE2CU_WRAPPER uint32_t add_if(bool condition, uint32_t sum, uint32_t term) {
  asm("{.reg .pred p; setp.ne.u32 p, %1, 0; @p add.u32 %0, %0, %2;}" : "+r"(sum) : "r"(uint32_t{condition}), "r"(term));
  return sum;
}

// Two numbers, each clamped to the range of T, side by side. Bytes get the low half of `above` on top of them.
template <class T>
TILE2CU_WRAPPER uint32_t pack_saturated(int low, int high, uint32_t above) {
  using Type = Pasted<Text(std::is_signed_v<T> ? ".s" : ".u", sizeof(T) == 1 ? "8" : "16")>;
  uint32_t word;
  if constexpr (sizeof(T) == 1) {
    asm("cvt.pack.sat%4.s32.b32 %0, %1, %2, %3;" : "=r"(word) : "r"(high), "r"(low), "r"(above), "C"(Type::text));
  } else {
    asm("cvt.pack.sat%3.s32 %0, %1, %2;" : "=r"(word) : "r"(high), "r"(low), "C"(Type::text));
  }
  return word;
}

// The same for bytes, rounded to nearest. The floats are no NaN, unless T is unsigned: then that gives 0.
template <class T>
TILE2CU_WRAPPER uint32_t pack_saturated(float low, float high, uint32_t above) {
#if __CUDA_ARCH__ >= 900
  // ptxas makes one instruction of the three.
  return detail::pack_saturated<T>(__float2int_rn(low), __float2int_rn(high), above);
#else
  constexpr float kLowest = std::is_signed_v<T> ? -128 : 0;
  const auto bits = [](float x) { return __float_as_uint(fminf(fmaxf(x, kLowest), kLowest + 255) + 0x1.8p23F); };
  return __byte_perm(__byte_perm(bits(low), bits(high), 0x40), above, 0x5410);
#endif
}

// On two f16 or two bf16. Like the operators, a product and a sum may be fused.
template <PairMath M, class T>
TILE2CU_WRAPPER uint32_t on_float_pairs(uint32_t a, uint32_t b = 0, uint32_t c = 0) {
  constexpr bool kIsHalf = std::is_same_v<T, __half>;
#if __CUDA_ARCH__ < 900
  constexpr uint32_t kOnes = 0x3F803F80, kSigns = 0x80008000;
  constexpr bool kOnlyFuses = !kIsHalf && M <= PairMath::mul;
#else
  constexpr uint32_t kOnes = 0, kSigns = 0;
  constexpr bool kOnlyFuses = false;
#endif
  constexpr const char* kNames[] = {"add", "sub", "mul", "min", "max", "fma.rn", "neg", "abs"};
  using Name = Pasted<Text(kNames[static_cast<int>(M)], kIsHalf ? ".f16x2" : ".bf16x2")>;
  uint32_t result;
  if constexpr (kOnlyFuses && M == PairMath::mul) {
    result = detail::on_float_pairs<PairMath::fma, T>(a, b, kSigns);
  } else if constexpr (kOnlyFuses) {
    result = detail::on_float_pairs<PairMath::fma, T>(b, M == PairMath::add ? kOnes : kOnes | kSigns, a);
  } else if constexpr (M < PairMath::fma) {
    asm("%3 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b), "C"(Name::text));
  } else if constexpr (M == PairMath::fma) {
    asm("%4 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c), "C"(Name::text));
  } else {
    asm("%2 %0, %1;" : "=r"(result) : "r"(a), "C"(Name::text));
  }
  return result;
}

}  // namespace tile2cu::runtime::detail
