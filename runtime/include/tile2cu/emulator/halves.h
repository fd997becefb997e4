// The functions of cuda_fp16.h and cuda_bf16.h that the toolkit has only for the device, on the CPU.
// They are templates of one type each, because the types are incomplete until the program includes those headers.
#pragma once

#include <tile2cu/emulator/math.h>
#include <tile2cu/emulator/rounded.h>
#include <tile2cu/scalar/rounding.h>

#include <concepts>

struct __half2;
struct __nv_bfloat162;

namespace tile2cu::emulator {

// The GPU has one NaN, which is positive.
template <class T>
T to_half(double value) {
  return runtime::scalar::encode<T>(isnan(value) ? fabs(value) : value);
}

template <class T>
float half_fma(T a, T b, T c) {
  return runtime::scalar::widen(runtime::scalar::narrow_fma(a, b, c));
}

inline float relu_of(float value) { return value <= 0 ? 0 : value; }

}  // namespace tile2cu::emulator

#define TILE2CU_FOR(Type) template <std::same_as<Type> T = Type>
#define TILE2CU_OPERAND std::type_identity_t<T>

#define TILE2CU_HALF_FUNCTION(One, Two, name, value)           \
  TILE2CU_FOR(One) T h##name(TILE2CU_OPERAND operand) {        \
    const double x = tile2cu::runtime::scalar::widen(operand); \
    return tile2cu::emulator::to_half<T>(value);               \
  }                                                            \
  TILE2CU_FOR(Two) T h2##name(TILE2CU_OPERAND pair) { return {h##name(pair.x), h##name(pair.y)}; }
#define TILE2CU_HALF_FMA(One, Two, ending, finish)                                              \
  TILE2CU_FOR(One) T __hfma##ending(TILE2CU_OPERAND a, TILE2CU_OPERAND b, TILE2CU_OPERAND c) {  \
    return tile2cu::emulator::to_half<T>(finish(tile2cu::emulator::half_fma(a, b, c)));         \
  }                                                                                             \
  TILE2CU_FOR(Two) T __hfma2##ending(TILE2CU_OPERAND a, TILE2CU_OPERAND b, TILE2CU_OPERAND c) { \
    return {__hfma##ending(a.x, b.x, c.x), __hfma##ending(a.y, b.y, c.y)};                      \
  }
#define TILE2CU_HALF_TO_INTEGER(One, name, mode, Integer)                                    \
  TILE2CU_FOR(One) Integer name(TILE2CU_OPERAND x) {                                         \
    return tile2cu::emulator::to_integer<Integer>(mode, tile2cu::runtime::scalar::widen(x)); \
  }
#define TILE2CU_HALF_TO_INTEGERS(One, name, Integer)             \
  TILE2CU_HALF_TO_INTEGER(One, name##_rn, FE_TONEAREST, Integer) \
  TILE2CU_HALF_TO_INTEGER(One, name##_ru, FE_UPWARD, Integer)    \
  TILE2CU_HALF_TO_INTEGER(One, name##_rd, FE_DOWNWARD, Integer)

#define TILE2CU_HALVES(One, Two, prefix)                                                               \
  TILE2CU_HALF_FUNCTION(One, Two, trunc, trunc(x))                                                     \
  TILE2CU_HALF_FUNCTION(One, Two, ceil, ceil(x))                                                       \
  TILE2CU_HALF_FUNCTION(One, Two, floor, floor(x))                                                     \
  TILE2CU_HALF_FUNCTION(One, Two, rint, rint(x))                                                       \
  TILE2CU_HALF_FUNCTION(One, Two, sqrt, sqrt(x))                                                       \
  TILE2CU_HALF_FUNCTION(One, Two, rsqrt, rsqrt(x))                                                     \
  TILE2CU_HALF_FUNCTION(One, Two, rcp, 1 / x)                                                          \
  TILE2CU_HALF_FUNCTION(One, Two, log, log(x))                                                         \
  TILE2CU_HALF_FUNCTION(One, Two, log2, log2(x))                                                       \
  TILE2CU_HALF_FUNCTION(One, Two, log10, log10(x))                                                     \
  TILE2CU_HALF_FUNCTION(One, Two, exp, exp(x))                                                         \
  TILE2CU_HALF_FUNCTION(One, Two, exp2, exp2(x))                                                       \
  TILE2CU_HALF_FUNCTION(One, Two, exp10, pow(10.0, x))                                                 \
  TILE2CU_HALF_FUNCTION(One, Two, sin, sin(x))                                                         \
  TILE2CU_HALF_FUNCTION(One, Two, cos, cos(x))                                                         \
  TILE2CU_HALF_FUNCTION(One, Two, tanh, tanh(x))                                                       \
  TILE2CU_HALF_FUNCTION(One, Two, tanh_approx, tanh(x))                                                \
  TILE2CU_HALF_FMA(One, Two, , )                                                                       \
  TILE2CU_HALF_FMA(One, Two, _sat, __saturatef)                                                        \
  TILE2CU_HALF_FMA(One, Two, _relu, tile2cu::emulator::relu_of)                                        \
  TILE2CU_HALF_TO_INTEGERS(One, prefix##2short, short)                                                 \
  TILE2CU_HALF_TO_INTEGERS(One, prefix##2ushort, unsigned short)                                       \
  TILE2CU_HALF_TO_INTEGERS(One, prefix##2int, int)                                                     \
  TILE2CU_HALF_TO_INTEGERS(One, prefix##2uint, unsigned)                                               \
  TILE2CU_HALF_TO_INTEGERS(One, prefix##2ll, long long)                                                \
  TILE2CU_HALF_TO_INTEGERS(One, prefix##2ull, unsigned long long)                                      \
  TILE2CU_FOR(Two) T __hcmadd(TILE2CU_OPERAND a, TILE2CU_OPERAND b, TILE2CU_OPERAND c) {               \
    return {__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))}; \
  }
TILE2CU_HALVES(__half, __half2, __half)
TILE2CU_HALVES(__nv_bfloat16, __nv_bfloat162, __bfloat16)

// Rounding twice in one direction is the same as once.
#define TILE2CU_TO_BFLOAT16(name, mode, rounding, Integer)                            \
  TILE2CU_FOR(__nv_bfloat16) T name(Integer x) {                                      \
    return tile2cu::runtime::scalar::encode<T, tile2cu::runtime::Rounding::rounding>( \
        tile2cu::emulator::to_real<double>(mode, x));                                 \
  }
#define TILE2CU_TO_BFLOAT16S(word, Integer)                                 \
  TILE2CU_TO_BFLOAT16(__##word##2bfloat16_rz, FE_TOWARDZERO, zero, Integer) \
  TILE2CU_TO_BFLOAT16(__##word##2bfloat16_ru, FE_UPWARD, up, Integer)       \
  TILE2CU_TO_BFLOAT16(__##word##2bfloat16_rd, FE_DOWNWARD, down, Integer)
TILE2CU_TO_BFLOAT16S(short, short)
TILE2CU_TO_BFLOAT16S(ushort, unsigned short)
TILE2CU_TO_BFLOAT16S(int, int)
TILE2CU_TO_BFLOAT16S(uint, unsigned)
TILE2CU_TO_BFLOAT16S(ll, long long)
TILE2CU_TO_BFLOAT16S(ull, unsigned long long)

#undef TILE2CU_TO_BFLOAT16S
#undef TILE2CU_TO_BFLOAT16
#undef TILE2CU_HALVES
#undef TILE2CU_HALF_TO_INTEGERS
#undef TILE2CU_HALF_TO_INTEGER
#undef TILE2CU_HALF_FMA
#undef TILE2CU_HALF_FUNCTION
#undef TILE2CU_OPERAND
#undef TILE2CU_FOR
