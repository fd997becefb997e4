// Mathematical functions of floating tiles and scalars.
#pragma once

#include "tile2cu/language/operands.h"

namespace cuda::tiles {
namespace detail {

template <class E>
struct check_floating {
  static_assert(basic_floating_point_scalar<E>,
                "a math function needs half, bfloat16, float or double elements: convert with ct::element_cast");
  static constexpr bool done = true;
};

template <operation Op, rounding_mode Mode = default_rounding_mode(),
          subnormals_rounding_mode Subnormals = default_subnormals_rounding_mode(), class T>
TILE2CU_FUNCTION auto math(const T& x) {
  static_assert(check_floating<element_t<T>>::done && check_modes<element_t<T>, Mode, Subnormals>::done);
  return detail::elementwise<T, Op, Mode, flush_v<element_t<T>, Subnormals>>(x);
}

/// A function that is either approximate or as accurate as it can be.
template <operation Op, rounding_mode Mode, class T>
TILE2CU_FUNCTION auto approximable(const T& x) {
  static_assert(!ieee_rounding<Mode>, "this function takes ct::round_full_t or ct::round_approximate_t");
  return detail::math<Op, Mode == rounding_mode::round_approximate ? Mode : default_rounding_mode()>(x);
}

template <operation Op, class T>
TILE2CU_FUNCTION auto classify(const T& x) {
  static_assert(floating_point_tile<T>, "isnan and isinf need floating elements");
  using E = std::conditional_t<restricted_floating_point_tile<T>, float, element_t<T>>;
  return detail::apply<Op, bool>(detail::cast<E>(x));
}

}  // namespace detail

#define TILE2CU_MATH_FUNCTION(name)                  \
  template <tile_like T>                             \
  TILE2CU_FUNCTION T name(T x) {                     \
    return detail::math<detail::operation::name>(x); \
  }

/// These mean what they do in C.
/// \code
/// auto waves = ct::sin(x) + ct::cos(x) + ct::tan(x) + ct::sinh(x) + ct::cosh(x) + ct::atan2(y, x);
/// auto logarithms = ct::log(x) + ct::log2(x);
/// auto whole = ct::floor(x) + ct::ceil(x);
/// auto is_special = ct::isnan(x) || ct::isinf(x);
/// \endcode
TILE2CU_MATH_FUNCTION(tan)
TILE2CU_MATH_FUNCTION(sinh)
TILE2CU_MATH_FUNCTION(cosh)
TILE2CU_MATH_FUNCTION(floor)
TILE2CU_MATH_FUNCTION(ceil)

#undef TILE2CU_MATH_FUNCTION

#define TILE2CU_APPROXIMABLE_FUNCTION(name)                                            \
  template <tile_like T>                                                               \
  TILE2CU_FUNCTION T name(T x) {                                                       \
    return detail::math<detail::operation::name>(x);                                   \
  }                                                                                    \
  template <rounding_mode Mode, tile_like T>                                           \
  TILE2CU_FUNCTION T name(T x, rounding_mode_constant<Mode>) {                         \
    static_assert(detail::extended_v<T>, "with --strict this function takes no mode"); \
    return detail::approximable<detail::operation::name, Mode>(x);                     \
  }

TILE2CU_APPROXIMABLE_FUNCTION(log)
TILE2CU_APPROXIMABLE_FUNCTION(log2)
TILE2CU_APPROXIMABLE_FUNCTION(sin)
TILE2CU_APPROXIMABLE_FUNCTION(cos)

#undef TILE2CU_APPROXIMABLE_FUNCTION

/// The exponential function and the hyperbolic tangent. Their approximate forms are much faster.
/// \code auto weights = ct::exp(x), gates = ct::tanh(x, ct::round_approximate_t{}); \endcode
template <rounding_mode Mode = rounding_mode::round_full, tile_like T>
TILE2CU_FUNCTION T exp(T x, rounding_mode_constant<Mode> = {}) {
  return detail::approximable<detail::operation::exp, Mode>(x);
}

template <rounding_mode Mode = rounding_mode::round_full, tile_like T>
TILE2CU_FUNCTION T tanh(T x, rounding_mode_constant<Mode> = {}) {
  return detail::approximable<detail::operation::tanh, Mode>(x);
}

/// 2 to the power of each element: the fastest exponential.
/// \code auto weights = ct::exp2(x * 1.442695f); \endcode
template <subnormals_rounding_mode Subnormals = default_subnormals_rounding_mode(), tile_like T>
TILE2CU_FUNCTION T exp2(T x, subnormals_rounding_mode_constant<Subnormals> = {}) {
  return detail::math<detail::operation::exp2, default_rounding_mode(), Subnormals>(x);
}

/// The square root, and 1 divided by it.
/// \code auto length = ct::sqrt(x), inverse = ct::rsqrt(x); \endcode
template <subnormals_rounding_mode Subnormals = default_subnormals_rounding_mode(), tile_like T>
TILE2CU_FUNCTION T rsqrt(T x, subnormals_rounding_mode_constant<Subnormals> = {}) {
  return detail::math<detail::operation::rsqrt, default_rounding_mode(), Subnormals>(x);
}

template <rounding_mode Mode = default_rounding_mode(),
          subnormals_rounding_mode Subnormals = default_subnormals_rounding_mode(), tile_like T>
TILE2CU_FUNCTION T sqrt(T x, rounding_mode_constant<Mode> = {}, subnormals_rounding_mode_constant<Subnormals> = {}) {
  return detail::math<detail::operation::sqrt, Mode == rounding_mode::round_full ? default_rounding_mode() : Mode,
                      Subnormals>(x);
}

/// A power, with a floating exponent or an integer one.
/// \code auto gamma = ct::pow(x, 2.2f), cube = ct::powi(x, 3); \endcode
template <detail::operand L, detail::operand R>
TILE2CU_FUNCTION auto pow(L base, R exponent) {
  static_assert(detail::check_floating<detail::arithmetic_element_t<L, R>>::done);
  return detail::arithmetic<detail::operation::pow>(base, exponent);
}

template <tile_like Base, detail::operand Exponent>
TILE2CU_FUNCTION auto powi(Base base, Exponent exponent) {
  using E = detail::element_t<Base>;
  using Count = detail::element_t<Exponent>;
  static_assert(detail::check_floating<E>::done);
  static_assert(detail::one_of<Count, bool> || (integral<Count> && std::is_signed_v<Count> && sizeof(Count) <= 4),
                "the exponent of powi must be bool, or a signed integer of at most 32 bits: cast it, or use ct::pow");
  return detail::apply<detail::operation::powi, E>(base, detail::cast<int>(exponent));
}

template <detail::operand L, detail::operand R>
TILE2CU_FUNCTION auto atan2(L y, R x) {
  static_assert(detail::check_floating<detail::arithmetic_element_t<L, R>>::done);
  return detail::arithmetic<detail::operation::atan2>(y, x);
}

template <tile_like T>
TILE2CU_FUNCTION auto isnan(T x) {
  return detail::classify<detail::operation::isnan>(x);
}

template <tile_like T>
TILE2CU_FUNCTION auto isinf(T x) {
  return detail::classify<detail::operation::isinf>(x);
}

}  // namespace cuda::tiles
