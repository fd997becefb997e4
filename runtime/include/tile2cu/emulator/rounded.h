// CUDA's arithmetic and conversions that name their rounding mode, and its casts of bits, on the CPU.
#pragma once

#include <device_types.h>
#include <fenv.h>
#include <math.h>
#include <vector_types.h>

#include <limits>
#include <type_traits>

namespace tile2cu::emulator {

class RoundingScope {
 public:
  explicit RoundingScope(int mode) : is_directed_(mode != FE_TONEAREST) {
    if (is_directed_) fesetround(mode);
  }
  RoundingScope(const RoundingScope&) = delete;
  RoundingScope& operator=(const RoundingScope&) = delete;
  ~RoundingScope() {
    if (is_directed_) fesetround(FE_TONEAREST);
  }

 private:
  bool is_directed_;
};

// Keeps what is computed from `value`, or went into it, within its RoundingScope.
template <class T>
T pinned(T value) {
  const volatile T kept = value;
  return kept;
}

// A long double holds every 64-bit integer.
template <class Real>
Real to_real(int mode, long double value) {
  const RoundingScope scope(mode);
  return emulator::pinned(static_cast<Real>(emulator::pinned(value)));
}

// The GPU saturates. It turns NaN into zero, or into the top bit if either type has 64 bits.
template <class Integer, class Real>
Integer to_integer(int mode, Real value) {
  using Limits = std::numeric_limits<Integer>;
  if (isnan(value))
    return static_cast<Integer>(sizeof(Integer) == 8 || sizeof(Real) == 8 ? 1ULL << (8 * sizeof(Integer) - 1) : 0);
  const bool goes_up = mode == FE_UPWARD || (mode == FE_TOWARDZERO && value < 0);
  const Real directed = goes_up ? ceil(value) : floor(value);
  const long double whole = mode == FE_TONEAREST ? rint(value) : directed;
  if (whole >= Limits::max()) return Limits::max();
  return whole <= Limits::min() ? Limits::min() : static_cast<Integer>(whole);
}

inline int mode_of(cudaRoundMode mode) {
  constexpr int kModes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};
  return kModes[mode];
}

}  // namespace tile2cu::emulator

#define TILE2CU_EACH_MODE(define, name, ...)                                                 \
  define(name##_rn, FE_TONEAREST, __VA_ARGS__) define(name##_rz, FE_TOWARDZERO, __VA_ARGS__) \
      define(name##_ru, FE_UPWARD, __VA_ARGS__) define(name##_rd, FE_DOWNWARD, __VA_ARGS__)

#define TILE2CU_ARITHMETIC(name, mode, T, parameters, value) \
  inline T name parameters {                                 \
    const tile2cu::emulator::RoundingScope scope(mode);      \
    x = tile2cu::emulator::pinned(x);                        \
    return tile2cu::emulator::pinned<T>(value);              \
  }
#define TILE2CU_OPERATIONS(prefix, T)                                        \
  TILE2CU_EACH_MODE(TILE2CU_ARITHMETIC, prefix##add, T, (T x, T y), x + y)   \
  TILE2CU_EACH_MODE(TILE2CU_ARITHMETIC, prefix##sub, T, (T x, T y), x - y)   \
  TILE2CU_EACH_MODE(TILE2CU_ARITHMETIC, prefix##mul, T, (T x, T y), (x * y)) \
  TILE2CU_EACH_MODE(TILE2CU_ARITHMETIC, prefix##div, T, (T x, T y), x / y)   \
  TILE2CU_EACH_MODE(TILE2CU_ARITHMETIC, prefix##rcp, T, (T x), 1 / x)        \
  TILE2CU_EACH_MODE(TILE2CU_ARITHMETIC, prefix##sqrt, T, (T x), sqrt(x))
TILE2CU_OPERATIONS(__f, float)
TILE2CU_OPERATIONS(__d, double)
TILE2CU_EACH_MODE(TILE2CU_ARITHMETIC, __fmaf, float, (float x, float y, float z), fmaf(x, y, z))
TILE2CU_EACH_MODE(TILE2CU_ARITHMETIC, __fmaf_ieee, float, (float x, float y, float z), fmaf(x, y, z))
TILE2CU_EACH_MODE(TILE2CU_ARITHMETIC, __fma, double, (double x, double y, double z), fma(x, y, z))
#undef TILE2CU_OPERATIONS

#define TILE2CU_ON_PAIRS(rounding)                                             \
  inline float2 __fadd2##rounding(float2 a, float2 b) {                        \
    return {__fadd##rounding(a.x, b.x), __fadd##rounding(a.y, b.y)};           \
  }                                                                            \
  inline float2 __fmul2##rounding(float2 a, float2 b) {                        \
    return {__fmul##rounding(a.x, b.x), __fmul##rounding(a.y, b.y)};           \
  }                                                                            \
  inline float2 __ffma2##rounding(float2 a, float2 b, float2 c) {              \
    return {__fmaf##rounding(a.x, b.x, c.x), __fmaf##rounding(a.y, b.y, c.y)}; \
  }
TILE2CU_ON_PAIRS(_rn)
TILE2CU_ON_PAIRS(_rz)
TILE2CU_ON_PAIRS(_ru)
TILE2CU_ON_PAIRS(_rd)
#undef TILE2CU_ON_PAIRS

#define TILE2CU_CONVERSION(name, mode, function, From, To) \
  inline To name(From x) { return tile2cu::emulator::function<To>(mode, x); }
#define TILE2CU_CONVERSIONS(Real, word, Integer)                                      \
  TILE2CU_EACH_MODE(TILE2CU_CONVERSION, __##Real##2##word, to_integer, Real, Integer) \
  TILE2CU_EACH_MODE(TILE2CU_CONVERSION, __##word##2##Real, to_real, Integer, Real)
TILE2CU_CONVERSIONS(float, int, int)
TILE2CU_CONVERSIONS(float, uint, unsigned)
TILE2CU_CONVERSIONS(float, ll, long long)
TILE2CU_CONVERSIONS(float, ull, unsigned long long)
TILE2CU_CONVERSIONS(double, int, int)
TILE2CU_CONVERSIONS(double, uint, unsigned)
TILE2CU_CONVERSIONS(double, ll, long long)
TILE2CU_CONVERSIONS(double, ull, unsigned long long)
TILE2CU_EACH_MODE(TILE2CU_CONVERSION, __double2float, to_real, double, float)
#undef TILE2CU_CONVERSIONS
#undef TILE2CU_CONVERSION
#undef TILE2CU_EACH_MODE

// The older forms take the mode as an argument. They are templates, so that a program's own function wins.
#define TILE2CU_OLDER_ARITHMETIC(name, value)                        \
  template <class = void>                                            \
  TILE2CU_ARITHMETIC(name, tile2cu::emulator::mode_of(mode), double, \
                     (double x, double y, cudaRoundMode mode = cudaRoundNearest), value)
#define TILE2CU_OLDER_CONVERSION(name, function, From, To, usual)                \
  template <class = void>                                                        \
  To name(From x, cudaRoundMode mode = usual) {                                  \
    return tile2cu::emulator::function<To>(tile2cu::emulator::mode_of(mode), x); \
  }
#define TILE2CU_OLDER_CONVERSIONS(word, Integer)                                      \
  TILE2CU_OLDER_CONVERSION(double2##word, to_integer, double, Integer, cudaRoundZero) \
  TILE2CU_OLDER_CONVERSION(word##2double, to_real, Integer, double, cudaRoundNearest)
TILE2CU_OLDER_ARITHMETIC(dadd, x + y)
TILE2CU_OLDER_ARITHMETIC(dsub, x - y)
TILE2CU_OLDER_ARITHMETIC(dmul, (x * y))
TILE2CU_OLDER_CONVERSIONS(int, int)
TILE2CU_OLDER_CONVERSIONS(uint, unsigned)
TILE2CU_OLDER_CONVERSIONS(ll, long long)
TILE2CU_OLDER_CONVERSIONS(ull, unsigned long long)
TILE2CU_OLDER_CONVERSION(float2double, to_real, float, double, cudaRoundNearest)
#undef TILE2CU_OLDER_CONVERSIONS
#undef TILE2CU_OLDER_CONVERSION
#undef TILE2CU_OLDER_ARITHMETIC
#undef TILE2CU_ARITHMETIC

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __double2hiint(double x) { return static_cast<int>(__double_as_longlong(x) >> 32); }
inline int __double2loint(double x) { return static_cast<int>(__double_as_longlong(x)); }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double(static_cast<long long>(high) << 32 | static_cast<unsigned>(low));
}
