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
TILE2CU_LIBRARY_FUNCTION(log)
TILE2CU_LIBRARY_FUNCTION(log2)
TILE2CU_LIBRARY_FUNCTION(sin)
TILE2CU_LIBRARY_FUNCTION(cos)
TILE2CU_LIBRARY_FUNCTION(tan)
TILE2CU_LIBRARY_FUNCTION(sinh)
TILE2CU_LIBRARY_FUNCTION(cosh)
TILE2CU_LIBRARY_FUNCTION(erf)

#undef TILE2CU_LIBRARY_FUNCTION

template <class T>
TILE2CU_SCALAR T pow(T base, T exponent) {
  return runtime::convert<T>(std::pow(scalar::real(base), scalar::real(exponent)));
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
TILE2CU_SCALAR T atan2(T y, T x) {
  return runtime::convert<T>(std::atan2(scalar::real(y), scalar::real(x)));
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
