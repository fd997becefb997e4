// The arithmetic functions that CUDA adds to <math.h>, for ordinary kernels on the CPU.
// The fast, approximate ones are computed accurately.
#pragma once

#include <math.h>

#include <cstdint>
#include <type_traits>

// Some C libraries declare these names too.
extern "C" {
inline float __expf(float x) noexcept { return expf(x); }
inline float __exp10f(float x) noexcept { return powf(10.0F, x); }
inline float __logf(float x) noexcept { return logf(x); }
inline float __log2f(float x) noexcept { return log2f(x); }
inline float __log10f(float x) noexcept { return log10f(x); }
inline float __sinf(float x) noexcept { return sinf(x); }
inline float __cosf(float x) noexcept { return cosf(x); }
inline float __tanf(float x) noexcept { return tanf(x); }
inline float __tanhf(float x) noexcept { return tanhf(x); }
inline float __powf(float x, float y) noexcept { return powf(x, y); }
inline void __sincosf(float x, float* sine, float* cosine) noexcept {
  *sine = sinf(x);
  *cosine = cosf(x);
}
inline double rsqrt(double x) noexcept { return 1 / sqrt(x); }
inline float rsqrtf(float x) noexcept { return static_cast<float>(rsqrt(x)); }
inline double sinpi(double x) noexcept { return sin(M_PI * remainder(x, 2.0)); }
inline double cospi(double x) noexcept { return cos(M_PI * remainder(x, 2.0)); }
inline float sinpif(float x) noexcept { return static_cast<float>(sinpi(x)); }
inline float cospif(float x) noexcept { return static_cast<float>(cospi(x)); }
}

inline float rsqrt(float x) { return rsqrtf(x); }
inline float normcdff(float x) { return static_cast<float>(erfc(-x * M_SQRT1_2) / 2); }
inline float fdividef(float x, float y) { return x / y; }
inline float __fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0.0F), 1.0F); }
inline float __fadd_rn(float x, float y) { return x + y; }
inline float __fsub_rn(float x, float y) { return x - y; }
inline float __fmul_rn(float x, float y) { return x * y; }
inline float __fdiv_rn(float x, float y) { return x / y; }
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return sqrtf(x); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline double __dadd_rn(double x, double y) { return x + y; }
inline double __dsub_rn(double x, double y) { return x - y; }
inline double __dmul_rn(double x, double y) { return x * y; }
inline double __ddiv_rn(double x, double y) { return x / y; }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }

namespace tile2cu::emulator {

// The GPU's conversions saturate, and turn NaN into zero.
template <class Integer>
Integer saturate(double whole, Integer low, Integer high) {
  return isnan(whole) ? 0 : static_cast<Integer>(fmin(fmax(whole, low), high));
}

}  // namespace tile2cu::emulator

#define TILE2CU_ROUNDING(suffix, function)                                                                            \
  inline int __float2int_##suffix(float x) { return tile2cu::emulator::saturate(function(x), INT32_MIN, INT32_MAX); } \
  inline int __double2int_##suffix(double x) {                                                                        \
    return tile2cu::emulator::saturate(function(x), INT32_MIN, INT32_MAX);                                            \
  }                                                                                                                   \
  inline unsigned __float2uint_##suffix(float x) { return tile2cu::emulator::saturate(function(x), 0U, UINT32_MAX); }
TILE2CU_ROUNDING(rn, rint)
TILE2CU_ROUNDING(rz, trunc)
TILE2CU_ROUNDING(rd, floor)
TILE2CU_ROUNDING(ru, ceil)
#undef TILE2CU_ROUNDING

inline float __int2float_rn(int x) { return static_cast<float>(x); }
inline float __uint2float_rn(unsigned x) { return static_cast<float>(x); }
inline float __double2float_rn(double x) { return static_cast<float>(x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __mulhi(int x, int y) { return static_cast<int>(int64_t{x} * y >> 32); }
inline unsigned __umulhi(unsigned x, unsigned y) { return static_cast<unsigned>(uint64_t{x} * y >> 32); }
inline long long __mul64hi(long long x, long long y) { return static_cast<long long>(__int128_t{x} * y >> 64); }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return static_cast<unsigned long long>(__uint128_t{x} * y >> 64);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((uint64_t{high} << 32 | low) << shift % 32 >> 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((uint64_t{high} << 32 | low) >> shift % 32);
}

inline unsigned __brev(unsigned x) {
  unsigned reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed |= (x >> bit & 1) << (31 - bit);
  return reversed;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= static_cast<unsigned>(bytes >> 8 * (selectors >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
}

// Plain functions, as in CUDA, so that they win over std::min and std::max after `using namespace std`.
#define TILE2CU_EXTREMES(Result, X, Y)                                                            \
  inline Result min(X x, Y y) { return static_cast<Result>(x) < static_cast<Result>(y) ? x : y; } \
  inline Result max(X x, Y y) { return static_cast<Result>(x) > static_cast<Result>(y) ? x : y; }
#define TILE2CU_INTEGER_EXTREMES(T)                    \
  TILE2CU_EXTREMES(T, T, T)                            \
  TILE2CU_EXTREMES(unsigned T, unsigned T, unsigned T) \
  TILE2CU_EXTREMES(unsigned T, T, unsigned T)          \
  TILE2CU_EXTREMES(unsigned T, unsigned T, T)
TILE2CU_INTEGER_EXTREMES(int)
TILE2CU_INTEGER_EXTREMES(long)
TILE2CU_INTEGER_EXTREMES(long long)
#undef TILE2CU_INTEGER_EXTREMES
#undef TILE2CU_EXTREMES

inline float min(float x, float y) { return fminf(x, y); }
inline float max(float x, float y) { return fmaxf(x, y); }
inline double min(double x, double y) { return fmin(x, y); }
inline double max(double x, double y) { return fmax(x, y); }
inline double min(float x, double y) { return fmin(x, y); }
inline double max(float x, double y) { return fmax(x, y); }
inline double min(double x, float y) { return fmin(x, y); }
inline double max(double x, float y) { return fmax(x, y); }
