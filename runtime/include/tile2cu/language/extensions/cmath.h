// The functions of <cmath> that the base language lacks, and the sigmoid.
#pragma once

#include "tile2cu/language/arithmetic.h"
#include "tile2cu/language/extensions/names.h"
#include "tile2cu/language/math.h"
#include "tile2cu/language/operators.h"
#include "tile2cu/language/shaping.h"

namespace cuda::tiles::detail {

/// An integer scalar is left to the C library's function of the same name.
template <class T>
concept math_operand = is_tile_v<T> || floating_point_scalar<T>;

/// `x` as float or double, in which the narrower types are computed.
template <class T>
TILE2CU_FUNCTION auto real(const T& x) {
  static_assert(check_floating<element_t<T>>::done);
  return detail::cast<std::conditional_t<one_of<element_t<T>, double>, double, float>>(x);
}

template <operation Op, class L, class R>
TILE2CU_FUNCTION auto binary_math(const L& a, const R& b) {
  static_assert(check_floating<arithmetic_element_t<L, R>>::done);
  return detail::arithmetic<Op>(a, b);
}

}  // namespace cuda::tiles::detail

namespace tile2cu {

#define TILE2CU_UNARY_FUNCTION(name, op)               \
  template <language::math_operand T>                  \
  TILE2CU_FUNCTION T name(T x) {                       \
    return language::math<language::operation::op>(x); \
  }

/// These mean what they do in C. `ieee_remainder` is C's `remainder`.
/// \code
/// auto angles = tx::asin(x) + tx::acos(x) + tx::atan(x) + tx::asinh(x) + tx::acosh(x) + tx::atanh(x);
/// auto waves = tx::sinpi(x) + tx::cospi(x);
/// auto powers = tx::cbrt(x) + tx::expm1(x) + tx::log1p(x) + tx::log10(x) + tx::logb(x) + tx::ldexp(x, i);
/// auto special = tx::lgamma(x) + tx::tgamma(x) + tx::erf(x) + tx::erfc(x);
/// auto whole = tx::trunc(x) + tx::nearbyint(x);
/// auto rests = tx::fmod(x, y) + tx::ieee_remainder(x, y);
/// auto pairs = tx::hypot(x, y) + tx::fdim(x, y) + tx::copysign(x, y) + tx::nextafter(x, y);
/// auto tests = tx::isfinite(x) && tx::isnormal(x) && tx::signbit(x);
/// \endcode
TILE2CU_UNARY_FUNCTION(asin, asin)
TILE2CU_UNARY_FUNCTION(acos, acos)
TILE2CU_UNARY_FUNCTION(atan, atan)
TILE2CU_UNARY_FUNCTION(asinh, asinh)
TILE2CU_UNARY_FUNCTION(acosh, acosh)
TILE2CU_UNARY_FUNCTION(atanh, atanh)
TILE2CU_UNARY_FUNCTION(sinpi, sinpi)
TILE2CU_UNARY_FUNCTION(cospi, cospi)
TILE2CU_UNARY_FUNCTION(cbrt, cbrt)
TILE2CU_UNARY_FUNCTION(expm1, expm1)
TILE2CU_UNARY_FUNCTION(log1p, log1p)
TILE2CU_UNARY_FUNCTION(log10, log10)
TILE2CU_UNARY_FUNCTION(logb, logb)
TILE2CU_UNARY_FUNCTION(lgamma, lgamma)
TILE2CU_UNARY_FUNCTION(tgamma, tgamma)
TILE2CU_UNARY_FUNCTION(erf, erf)
TILE2CU_UNARY_FUNCTION(erfc, erfc)
TILE2CU_UNARY_FUNCTION(trunc, trunc)
TILE2CU_UNARY_FUNCTION(nearbyint, rint)

#undef TILE2CU_UNARY_FUNCTION

#define TILE2CU_BINARY_FUNCTION(name, op)                            \
  template <language::operand L, language::operand R>                \
    requires(language::math_operand<L> || language::math_operand<R>) \
  TILE2CU_FUNCTION auto name(L a, R b) {                             \
    return language::binary_math<language::operation::op>(a, b);     \
  }

TILE2CU_BINARY_FUNCTION(hypot, hypot)
TILE2CU_BINARY_FUNCTION(fdim, fdim)
TILE2CU_BINARY_FUNCTION(fmod, remainder)
TILE2CU_BINARY_FUNCTION(ieee_remainder, ieee_remainder)
TILE2CU_BINARY_FUNCTION(copysign, copysign)

#undef TILE2CU_BINARY_FUNCTION

template <language::operand L, language::operand R>
  requires(language::math_operand<L> || language::math_operand<R>)
TILE2CU_FUNCTION auto nextafter(L from, R towards) {
  static_assert(language::one_of<language::arithmetic_element_t<L, R>, float, double>,
                "nextafter needs float or double elements");
  return language::arithmetic<language::operation::nextafter>(from, towards);
}

template <language::math_operand T, language::operand Exponent>
TILE2CU_FUNCTION auto ldexp(T x, Exponent exponent) {
  using E = language::element_t<T>;
  static_assert(language::check_floating<E>::done);
  static_assert(ct::integral<language::element_t<Exponent>> &&
                    ct::non_narrowing_scalar_convertible_to<language::element_t<Exponent>, int>,
                "the exponent of ldexp must be an int: convert it with ct::element_cast");
  return language::apply<language::operation::ldexp, E>(x, language::cast<int>(exponent));
}

template <language::math_operand T>
TILE2CU_FUNCTION auto isfinite(T x) {
  return !(ct::isnan(x) || ct::isinf(x));
}

template <language::math_operand T>
TILE2CU_FUNCTION auto isnormal(T x) {
  using E = language::element_t<T>;
  const auto size = ct::abs(language::real(x));
  constexpr double least = std::is_same_v<E, double> ? 0x1p-1022 : std::is_same_v<E, __half> ? 0x1p-14 : 0x1p-126;
  return size >= static_cast<language::element_t<std::remove_const_t<decltype(size)>>>(least) && !ct::isinf(x);
}

template <language::math_operand T>
TILE2CU_FUNCTION auto signbit(T x) {
  using E = language::element_t<T>;
  static_assert(language::check_floating<E>::done);
  using Bits = std::conditional_t<sizeof(E) == 2, short, std::conditional_t<sizeof(E) == 4, int, long long>>;
  return ct::element_bitcast<Bits>(x) < Bits{0};
}

/// The fraction, of a magnitude in [0.5, 1), and the `int` exponent of 2. Zero, infinity and NaN stay, with exponent 0.
/// \code auto [fraction, exponent] = tx::frexp(x); \endcode
template <language::math_operand T>
TILE2CU_FUNCTION auto frexp(T x) {
  const auto number = language::real(x);
  const auto power = tile2cu::logb(number);
  const auto exponent = language::cast<int>(ct::select(tile2cu::isfinite(power), power, -1.0F)) + 1;
  return language::pair{language::cast<language::element_t<T>>(tile2cu::ldexp(number, -exponent)), exponent};
}

/// The fraction and the whole part, both with the sign of `x`.
/// \code auto [fraction, whole] = tx::modf(x); \endcode
template <language::math_operand T>
TILE2CU_FUNCTION language::pair<T, T> modf(T x) {
  const T whole = tile2cu::trunc(x);
  return {tile2cu::copysign(ct::select(ct::isinf(x), ct::zeros<T>(), static_cast<T>(x - whole)), x), whole};
}

/// `1 / (1 + exp(-x))`.
/// \code auto silu = x * tx::sigmoid(x, ct::round_approximate_t{}); \endcode
template <ct::rounding_mode Mode = ct::rounding_mode::round_full, ct::tile_like T>
TILE2CU_FUNCTION T sigmoid(T x, ct::rounding_mode_constant<Mode> mode = {}) {
  const auto sum = 1.0F + ct::exp(-language::real(x), mode);
  if constexpr (Mode == ct::rounding_mode::round_approximate) {
    return language::cast<language::element_t<T>>(ct::div(1.0F, sum, mode));
  } else {
    return language::cast<language::element_t<T>>(1.0F / sum);
  }
}

}  // namespace tile2cu
