// Mathematical functions. Narrow floating types are computed as float and rounded once.
#pragma once

#include <cmath>
#include <type_traits>

#include "tile2cu/scalar/rounding.h"

namespace tile2cu::runtime {
namespace scalar {

/// `x` as a float or a double.
template <class T>
TILE2CU_SCALAR auto real(T x) {
  return runtime::convert<std::conditional_t<std::is_same_v<T, double>, double, float>>(x);
}

}  // namespace scalar

#define TILE2CU_LIBRARY_FUNCTION(name)                      \
  template <class T>                                        \
  TILE2CU_SCALAR T name(T x) {                              \
    return runtime::convert<T>(std::name(scalar::real(x))); \
  }

TILE2CU_LIBRARY_FUNCTION(floor)
TILE2CU_LIBRARY_FUNCTION(ceil)
TILE2CU_LIBRARY_FUNCTION(rint)
TILE2CU_LIBRARY_FUNCTION(tan)
TILE2CU_LIBRARY_FUNCTION(sinh)
TILE2CU_LIBRARY_FUNCTION(cosh)
TILE2CU_LIBRARY_FUNCTION(asin)
TILE2CU_LIBRARY_FUNCTION(acos)
TILE2CU_LIBRARY_FUNCTION(atan)
TILE2CU_LIBRARY_FUNCTION(asinh)
TILE2CU_LIBRARY_FUNCTION(acosh)
TILE2CU_LIBRARY_FUNCTION(atanh)
TILE2CU_LIBRARY_FUNCTION(cbrt)
TILE2CU_LIBRARY_FUNCTION(expm1)
TILE2CU_LIBRARY_FUNCTION(log1p)
TILE2CU_LIBRARY_FUNCTION(log10)
TILE2CU_LIBRARY_FUNCTION(logb)
TILE2CU_LIBRARY_FUNCTION(lgamma)
TILE2CU_LIBRARY_FUNCTION(tgamma)
TILE2CU_LIBRARY_FUNCTION(erfc)
TILE2CU_LIBRARY_FUNCTION(erf)
TILE2CU_LIBRARY_FUNCTION(trunc)

#undef TILE2CU_LIBRARY_FUNCTION

#define TILE2CU_BINARY_FUNCTION(name, library_name)                                  \
  template <class T>                                                                 \
  TILE2CU_SCALAR T name(T a, T b) {                                                  \
    return runtime::convert<T>(std::library_name(scalar::real(a), scalar::real(b))); \
  }

TILE2CU_BINARY_FUNCTION(pow, pow)
TILE2CU_BINARY_FUNCTION(atan2, atan2)
TILE2CU_BINARY_FUNCTION(hypot, hypot)
TILE2CU_BINARY_FUNCTION(fdim, fdim)
TILE2CU_BINARY_FUNCTION(ieee_remainder, remainder)
TILE2CU_BINARY_FUNCTION(nextafter, nextafter)
TILE2CU_BINARY_FUNCTION(copysign, copysign)

#undef TILE2CU_BINARY_FUNCTION

#if TILE2CU_SCALAR_PTX
#define TILE2CU_APPROXIMATION(name) __##name##f
#else
#define TILE2CU_APPROXIMATION(name) std::name
#endif

#define TILE2CU_APPROXIMABLE_FUNCTION(name)                                     \
  template <Rounding R = Rounding::nearest, bool Flush = false, class T>        \
  TILE2CU_SCALAR T name(T x) {                                                  \
    if constexpr (R == Rounding::approximate && !std::is_same_v<T, double>) {   \
      return runtime::convert<T>(TILE2CU_APPROXIMATION(name)(scalar::real(x))); \
    } else {                                                                    \
      return runtime::convert<T>(std::name(scalar::real(x)));                   \
    }                                                                           \
  }

TILE2CU_APPROXIMABLE_FUNCTION(log)
TILE2CU_APPROXIMABLE_FUNCTION(log2)
TILE2CU_APPROXIMABLE_FUNCTION(sin)
TILE2CU_APPROXIMABLE_FUNCTION(cos)

#undef TILE2CU_APPROXIMABLE_FUNCTION
#undef TILE2CU_APPROXIMATION

namespace scalar {

/// `sin(pi * x + quarters * pi / 2)`. The reduction to an octant is exact, so whole and half `x` give exact results.
TILE2CU_SCALAR double sine_in_half_turns(double x, int quarters) {
  constexpr double kPi = 0x1.921fb54442d18p1;
  if (!std::isfinite(x)) return x - x;
  const double reduced = std::fmod(x, 2.0), nearest = std::rint(2 * reduced), angle = kPi * (reduced - nearest / 2);
  const int quadrant = (static_cast<int>(nearest) + quarters) & 3;
  const double value = quadrant % 2 == 0 ? std::sin(angle) : std::cos(angle);
  if (value == 0) return quarters == 0 ? std::copysign(0.0, x) : 0.0;
  return quadrant < 2 ? value : -value;
}

}  // namespace scalar

template <class T>
TILE2CU_SCALAR T sinpi(T x) {
#if TILE2CU_SCALAR_PTX
  return runtime::convert<T>(::sinpi(scalar::real(x)));
#else
  return runtime::convert<T>(scalar::sine_in_half_turns(scalar::real(x), 0));
#endif
}

template <class T>
TILE2CU_SCALAR T cospi(T x) {
#if TILE2CU_SCALAR_PTX
  return runtime::convert<T>(::cospi(scalar::real(x)));
#else
  return runtime::convert<T>(scalar::sine_in_half_turns(scalar::real(x), 1));
#endif
}

template <class T>
TILE2CU_SCALAR T ldexp(T x, int exponent) {
  return runtime::convert<T>(std::ldexp(scalar::real(x), exponent));
}

/// By squaring, and one division for a negative exponent.
template <class T>
TILE2CU_SCALAR T powi(T base, int exponent) {
  const auto times = [](auto a, auto b) {
    return scalar::rounded<scalar::Basic::mul, Rounding::unfused, false>(a, b, b);
  };
  auto square = scalar::real(base);
  unsigned bits = exponent < 0 ? 0U - exponent : exponent;
  decltype(square) power = bits % 2 != 0 ? square : 1;
  while ((bits /= 2) != 0) {
    square = times(square, square);
    if (bits % 2 != 0) power = times(power, square);
  }
  return runtime::convert<T>(exponent < 0 ? 1 / power : power);
}

template <class T>
TILE2CU_SCALAR bool isnan(T x) {
  return std::isnan(scalar::real(x));
}

template <class T>
TILE2CU_SCALAR bool isinf(T x) {
  return std::isinf(scalar::real(x));
}

template <Rounding R = Rounding::nearest, bool Flush = false, class T>
TILE2CU_SCALAR T sqrt(T x) {
  return scalar::rounded<scalar::Basic::sqrt, R, Flush>(x, x, x);
}

template <Rounding R = Rounding::nearest, bool Flush = false, class T>
TILE2CU_SCALAR T rsqrt(T x) {
#if TILE2CU_SCALAR_PTX
  if constexpr (Flush && std::is_same_v<T, float>) {
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  } else {
    return runtime::convert<T>(::rsqrt(scalar::real(x)));
  }
#else
  return runtime::convert<T>(1 / std::sqrt(runtime::convert<double>(scalar::flush_if<Flush>(x))));
#endif
}

template <Rounding R = Rounding::nearest, bool Flush = false, class T>
TILE2CU_SCALAR T exp2(T x) {
#if TILE2CU_SCALAR_PTX
  if constexpr (Flush && std::is_same_v<T, float>) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  } else {
    return runtime::convert<T>(std::exp2(scalar::real(x)));  // One ex2.approx for float.
  }
#else
  return scalar::flush_if<Flush>(runtime::convert<T>(std::exp2(scalar::real(x))));
#endif
}

template <Rounding R = Rounding::nearest, bool Flush = false, class T>
TILE2CU_SCALAR T exp(T x) {
  if constexpr (R == Rounding::approximate && !std::is_same_v<T, double>) {
    constexpr float kLog2OfE = 0x1.715476p0F;
    return runtime::convert<T>(runtime::exp2<R, Flush>(scalar::real(x) * kLog2OfE));
  } else {
    return scalar::flush_if<Flush>(runtime::convert<T>(std::exp(scalar::real(x))));
  }
}

template <Rounding R = Rounding::nearest, bool Flush = false, class T>
TILE2CU_SCALAR T tanh(T x) {
  auto value = scalar::real(scalar::flush_if<Flush>(x));
#if TILE2CU_SCALAR_PTX
  if constexpr (R == Rounding::approximate && !std::is_same_v<T, double>) {
    asm("tanh.approx.f32 %0, %0;" : "+f"(value));
  } else {
    value = std::tanh(value);
  }
#else
  value = std::tanh(value);
#endif
  return runtime::convert<T>(value);
}

}  // namespace tile2cu::runtime
