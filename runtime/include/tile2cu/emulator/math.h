// The mathematical functions that CUDA adds to <math.h>, on the CPU. The fast, approximate ones are computed
// accurately.
#pragma once

#include <math.h>

#include <initializer_list>

namespace tile2cu::emulator {

double sin_pi(double x);
double cos_pi(double x);
double inverse_erf(double x);
double inverse_erfc(double x);
double scaled_erfc(double x);
double normal_cdf(double x);
double bessel_i(int order, double x);

template <class T>
long double length_of(int count, const T* coordinates) {
  long double length = 0;
  for (int i = 0; i < count; ++i) length = hypotl(length, coordinates[i]);
  return length;
}

template <class T>
long double length_of(std::initializer_list<T> coordinates) {
  return emulator::length_of(static_cast<int>(coordinates.size()), coordinates.begin());
}

}  // namespace tile2cu::emulator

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
// By way of the logarithm, as on the GPU, so a negative base gives NaN.
inline float __powf(float x, float y) noexcept { return static_cast<float>(exp2(y * log2(double{x}))); }
inline void __sincosf(float x, float* sine, float* cosine) noexcept {
  *sine = sinf(x);
  *cosine = cosf(x);
}
inline double rsqrt(double x) noexcept { return 1 / sqrt(x); }
inline float rsqrtf(float x) noexcept { return static_cast<float>(rsqrt(x)); }
inline double sinpi(double x) noexcept { return tile2cu::emulator::sin_pi(x); }
inline double cospi(double x) noexcept { return tile2cu::emulator::cos_pi(x); }
inline float sinpif(float x) noexcept { return static_cast<float>(sinpi(x)); }
inline float cospif(float x) noexcept { return static_cast<float>(cospi(x)); }
}

inline float rsqrt(float x) { return rsqrtf(x); }
inline float __frsqrt_rn(float x) { return static_cast<float>(1 / sqrtl(x)); }
inline float fdividef(float x, float y) { return x / y; }
// The GPU multiplies by a reciprocal, which is zero where it would be subnormal.
inline float __fdividef(float x, float y) { return fabsf(y) > 0x1p126F ? x * copysignf(0.0F, y) : x / y; }
inline float __saturatef(float x) { return x > 0 ? fminf(x, 1.0F) : 0.0F; }

// What follows are templates, so that a program's own function of such a name wins.
#define TILE2CU_FLOAT_OVERLOAD(name) \
  template <class = void>            \
  float name(float x) {              \
    return name##f(x);               \
  }
#define TILE2CU_SPECIAL(name, value)            \
  template <class = void>                       \
  double name(double x) {                       \
    return value;                               \
  }                                             \
  template <class = void>                       \
  float name##f(float x) {                      \
    return static_cast<float>(name(double{x})); \
  }                                             \
  TILE2CU_FLOAT_OVERLOAD(name)
TILE2CU_SPECIAL(rcbrt, 1 / cbrt(x))
TILE2CU_SPECIAL(erfinv, tile2cu::emulator::inverse_erf(x))
TILE2CU_SPECIAL(erfcinv, tile2cu::emulator::inverse_erfc(x))
TILE2CU_SPECIAL(erfcx, tile2cu::emulator::scaled_erfc(x))
TILE2CU_SPECIAL(normcdf, tile2cu::emulator::normal_cdf(x))
TILE2CU_SPECIAL(normcdfinv, 0 - M_SQRT2 * tile2cu::emulator::inverse_erfc(2 * x))
TILE2CU_SPECIAL(cyl_bessel_i0, tile2cu::emulator::bessel_i(0, x))
TILE2CU_SPECIAL(cyl_bessel_i1, tile2cu::emulator::bessel_i(1, x))
TILE2CU_FLOAT_OVERLOAD(sinpi)
TILE2CU_FLOAT_OVERLOAD(cospi)
TILE2CU_FLOAT_OVERLOAD(exp10)
TILE2CU_FLOAT_OVERLOAD(j0)
TILE2CU_FLOAT_OVERLOAD(j1)
TILE2CU_FLOAT_OVERLOAD(y0)
TILE2CU_FLOAT_OVERLOAD(y1)
#undef TILE2CU_SPECIAL
#undef TILE2CU_FLOAT_OVERLOAD

template <class = void>
float jn(int order, float x) {
  return jnf(order, x);
}
template <class = void>
float yn(int order, float x) {
  return ynf(order, x);
}
template <class = void>
double fdivide(double x, double y) {
  return x / y;
}
template <class = void>
void sincos(float x, float* sine, float* cosine) {
  sincosf(x, sine, cosine);
}

#define TILE2CU_SINCOSPI(name, T)      \
  template <class = void>              \
  void name(T x, T* sine, T* cosine) { \
    *sine = sinpi(x);                  \
    *cosine = cospi(x);                \
  }
TILE2CU_SINCOSPI(sincospi, double)
TILE2CU_SINCOSPI(sincospi, float)
TILE2CU_SINCOSPI(sincospif, float)
#undef TILE2CU_SINCOSPI

#define TILE2CU_NORM(name, T, parameters, ...)                               \
  template <class = void>                                                    \
  T name parameters {                                                        \
    return static_cast<T>(tile2cu::emulator::length_of<T>(__VA_ARGS__));     \
  }                                                                          \
  template <class = void>                                                    \
  T r##name parameters {                                                     \
    return static_cast<T>(1 / tile2cu::emulator::length_of<T>(__VA_ARGS__)); \
  }
#define TILE2CU_NORMS(suffix, T)                                                       \
  TILE2CU_NORM(norm##suffix, T, (int count, const T* coordinates), count, coordinates) \
  TILE2CU_NORM(norm3d##suffix, T, (T x, T y, T z), {x, y, z})                          \
  TILE2CU_NORM(norm4d##suffix, T, (T x, T y, T z, T w), {x, y, z, w})                  \
  template <class = void>                                                              \
  T rhypot##suffix(T x, T y) {                                                         \
    return static_cast<T>(1 / hypotl(x, y));                                           \
  }
TILE2CU_NORMS(, double)
TILE2CU_NORMS(f, float)
#undef TILE2CU_NORMS
#undef TILE2CU_NORM

inline float min(float x, float y) { return fminf(x, y); }
inline float max(float x, float y) { return fmaxf(x, y); }
inline double min(double x, double y) { return fmin(x, y); }
inline double max(double x, double y) { return fmax(x, y); }
inline double min(float x, double y) { return fmin(x, y); }
inline double max(float x, double y) { return fmax(x, y); }
inline double min(double x, float y) { return fmin(x, y); }
inline double max(double x, float y) { return fmax(x, y); }
