// Arithmetic by name, with modes, and selection.
#pragma once

#include "tile2cu/language/operands.h"

namespace cuda::tiles {
namespace detail {

/// The default argument, which tells a call without a mode from one that names `round_ties_to_even`.
inline constexpr auto unnamed_rounding = static_cast<rounding_mode>(255);

/// An operation that names its mode rounds by itself.
template <operation Op, rounding_mode Mode>
inline constexpr rounding_mode requested_rounding =
    Mode == unnamed_rounding                                  ? default_rounding_mode()
    : Mode == default_rounding_mode() && Op != operation::div ? unfused_rounding
                                                              : Mode;

}  // namespace detail

#define TILE2CU_ROUNDED_FUNCTION(name)                                                                   \
  template <rounding_mode Mode = detail::unnamed_rounding,                                               \
            subnormals_rounding_mode Subnormals = default_subnormals_rounding_mode(), detail::operand L, \
            detail::operand R>                                                                           \
  TILE2CU_FUNCTION auto name(L a, R b, rounding_mode_constant<Mode> = {},                                \
                             subnormals_rounding_mode_constant<Subnormals> = {}) {                       \
    constexpr auto op = detail::operation::name;                                                         \
    return detail::arithmetic<op, detail::requested_rounding<op, Mode>, Subnormals>(a, b);               \
  }

/// Arithmetic with a rounding mode. An operation that names its mode is never fused with another.
/// \code
/// auto sum = ct::add(x, y, ct::round_toward_zero_t{}), difference = ct::sub(x, y);
/// auto product = ct::mul(x, y, ct::round_ties_to_even_t{}), quotient = ct::div(x, y, ct::round_approximate_t{});
/// \endcode
TILE2CU_ROUNDED_FUNCTION(add)
TILE2CU_ROUNDED_FUNCTION(sub)
TILE2CU_ROUNDED_FUNCTION(mul)
TILE2CU_ROUNDED_FUNCTION(div)

#undef TILE2CU_ROUNDED_FUNCTION

/// `a * b + c`, rounded once.
/// \code auto blended = ct::fma(x, y, 1.0f); \endcode
template <rounding_mode Mode = default_rounding_mode(),
          subnormals_rounding_mode Subnormals = default_subnormals_rounding_mode(), detail::operand A,
          detail::operand B, detail::operand C>
TILE2CU_FUNCTION auto fma(A a, B b, C c, rounding_mode_constant<Mode> = {},
                          subnormals_rounding_mode_constant<Subnormals> = {}) {
  using E = detail::arithmetic_element_t<detail::result_t<detail::arithmetic_element_t<A, B>, A, B>, C>;
  static_assert(detail::check_operands<E, detail::judged_t<A, E, B, C>, detail::judged_t<B, E, A, C>,
                                       detail::judged_t<C, E, A, B>>::done);
  static_assert(detail::check_modes<E, Mode, Subnormals>::done);
  static_assert(
      detail::extended_v<E> ||
          (basic_floating_point_tile<A> && basic_floating_point_tile<B> && std::is_same_v<detail::element_t<C>, E> &&
           detail::same_lengths<detail::shape_t<C>, detail::shape_t<detail::result_t<E, A, B, C>>>),
      "with --strict fma takes floating operands, and the last has the result's type: use ct::full or ct::broadcast");
  static_assert(detail::ieee_rounding<Mode>, "fma has no approximate form: use an IEEE rounding mode");
  if constexpr (integral<E>) {
    return tiles::add(tiles::mul(detail::operand_as<E>(a), detail::operand_as<E>(b)), detail::operand_as<E>(c));
  } else {
    return detail::apply<detail::operation::fma, E, Mode, detail::flush_v<E, Subnormals>>(
        detail::cast<E>(a), detail::cast<E>(b), detail::cast<E>(c));
  }
}

/// What is left of a division that rounds toward zero, as with `%`.
/// \code auto last_digits = ct::remainder(i, 10); \endcode
template <detail::operand L, detail::operand R>
TILE2CU_FUNCTION auto remainder(L a, R b) {
  return detail::arithmetic<detail::operation::remainder>(a, b);
}

/// The quotient of integers, rounded down or up.
/// \code auto down = ct::floordiv(i, 3), up = ct::ceildiv(i, 3); \endcode
template <detail::operand L, detail::operand R>
TILE2CU_FUNCTION auto floordiv(L a, R b) {
  return detail::integer_arithmetic<detail::operation::floordiv>(a, b);
}

template <detail::operand L, detail::operand R>
TILE2CU_FUNCTION auto ceildiv(L a, R b) {
  return detail::integer_arithmetic<detail::operation::ceildiv>(a, b);
}

/// The upper half of the full product of two integers.
/// \code auto high = ct::mulhi(i, j); \endcode
template <detail::operand L, detail::operand R>
TILE2CU_FUNCTION auto mulhi(L a, R b) {
  return detail::integer_arithmetic<detail::operation::mulhi>(a, b);
}

namespace detail {

template <class E, nan_propagation_mode Nan>
inline constexpr bool propagates_v = floating_point_scalar<E> && Nan == nan_propagation_mode::propagate_nan;
template <class E, nan_propagation_mode Nan>
inline constexpr operation max_v = propagates_v<E, Nan> ? operation::max_propagating_nan : operation::max;
template <class E, nan_propagation_mode Nan>
inline constexpr operation min_v = propagates_v<E, Nan> ? operation::min_propagating_nan : operation::min;

}  // namespace detail

/// The larger or the smaller of each pair. A NaN loses, unless the mode says otherwise.
/// \code auto relu = ct::max(x, 0.0f), least = ct::min(x, y, ct::propagate_nan_t{}); \endcode
template <nan_propagation_mode Nan = default_nan_propagation_mode(),
          subnormals_rounding_mode Subnormals = default_subnormals_rounding_mode(), detail::operand L,
          detail::operand R>
TILE2CU_FUNCTION auto max(L a, R b, nan_propagation_mode_constant<Nan> = {},
                          subnormals_rounding_mode_constant<Subnormals> = {}) {
  return detail::arithmetic<detail::max_v<detail::arithmetic_element_t<L, R>, Nan>, default_rounding_mode(),
                            Subnormals>(a, b);
}

template <nan_propagation_mode Nan = default_nan_propagation_mode(),
          subnormals_rounding_mode Subnormals = default_subnormals_rounding_mode(), detail::operand L,
          detail::operand R>
TILE2CU_FUNCTION auto min(L a, R b, nan_propagation_mode_constant<Nan> = {},
                          subnormals_rounding_mode_constant<Subnormals> = {}) {
  return detail::arithmetic<detail::min_v<detail::arithmetic_element_t<L, R>, Nan>, default_rounding_mode(),
                            Subnormals>(a, b);
}

/// The absolute value.
/// \code auto magnitude = ct::abs(x); \endcode
template <tile_like T>
TILE2CU_FUNCTION T abs(T x) {
  using E = detail::element_t<T>;
  static_assert(detail::check_operands<E, E>::done);
  return detail::apply<detail::operation::abs, E>(x);
}

/// `if_true` where the condition holds, and `if_false` elsewhere.
/// \code auto leaky = ct::select(x > 0.0f, x, 0.1f * x); \endcode
template <detail::operand Condition, detail::operand L, detail::operand R>
TILE2CU_FUNCTION auto select(Condition condition, L if_true, R if_false) {
  using A = detail::element_t<L>;
  using B = detail::element_t<R>;
  using E = std::conditional_t<pointer_scalar<B> && scalar_convertible_to<A, B>, B, detail::arithmetic_element_t<L, R>>;
  static_assert(detail::converts_as_operand<detail::judged_t<L, E, R>, E> &&
                    detail::converts_as_operand<detail::judged_t<R, E, L>, E>,
                "an operand of select would be narrowed: give both one element type");
  static_assert(detail::extended_v<> ||
                    (std::is_same_v<L, R> && shape_broadcastable_to<detail::shape_t<Condition>, detail::shape_t<L>>),
                "with --strict the operands of select have one type, and the condition broadcasts to their shape: "
                "use ct::full or ct::broadcast");
  if constexpr (detail::is_tile_v<Condition> && detail::shape_t<Condition>::rank() == 0) {
    return tiles::select(static_cast<bool>(condition), if_true, if_false);
  } else {
    return detail::apply<detail::operation::select, E>(detail::cast<bool>(condition), detail::operand_as<E>(if_true),
                                                       detail::operand_as<E>(if_false));
  }
}

}  // namespace cuda::tiles
