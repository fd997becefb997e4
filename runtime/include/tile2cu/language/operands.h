// How the operands of an elementwise operation are converted and broadcast.
#pragma once

#include "tile2cu/language/tile.h"

namespace cuda::tiles {
namespace detail {

/// `x` with elements of type `E`.
template <class E, class T>
TILE2CU_FUNCTION auto cast(const T& x) {
  if constexpr (!tile_like<T>) {
    static_assert(extended_v<T>, "with --strict a constant or an enumerator is no operand: cast it to an integer");
    return detail::cast<E>(static_cast<element_t<T>>(x));
  } else if constexpr (std::is_same_v<element_t<T>, E>) {
    return x;
  } else {
    return detail::convert<with_element_t<T, E>>(x);
  }
}

/// An integer scalar that becomes an `E` only if it is a constant that fits, as in `255 - pixels`.
template <class T, class E>
concept must_fit = extended_v<T> && !is_tile_v<T> && integral<element_t<T>> && integral<E> && !one_of<E, bool> &&
                   !non_narrowing_scalar_convertible_to<element_t<T>, E>;

/// `cast` for what meets a tile or an array of `E`.
template <class E, bool IsMask = false, class T>
TILE2CU_FUNCTION auto operand_as(const T& x) {
  if constexpr (must_fit<T, E>) {
    return detail::fit<E, IsMask>(static_cast<element_t<T>>(x));
  } else if constexpr (tile_like<T> && std::is_same_v<element_t<T>, E>) {
    return x;
  } else {
    return detail::cast<E>(x);
  }
}

/// The element type by which to judge an operand that becomes an `E`. Only tile code has its constants checked, so
/// there must be a tile among `All` operands.
template <class T, class E, class... All>
using judged_t = std::conditional_t<must_fit<T, E> && (is_tile_v<All> || ...), E, element_t<T>>;

/// `x` as the tile-like `R`, to whose shape it broadcasts.
template <class R, class T>
TILE2CU_FUNCTION auto stretch(const T& x) {
  if constexpr (std::is_same_v<shape_t<T>, shape_t<R>> && is_tile_v<T> == is_tile_v<R>) {
    return detail::cast<element_t<R>>(x);
  } else {
    return detail::broadcast<R>(detail::cast<element_t<R>>(x));
  }
}

template <class... Shapes>
struct joint_shape;
template <class S>
struct joint_shape<S> {
  static constexpr bool agree = true;
  using type = S;
};
template <class A, class B, class... Rest>
struct joint_shape<A, B, Rest...> {
  using rest = joint_shape<typename broadcasting<A, B>::type, Rest...>;
  static constexpr bool agree = broadcasting<A, B>::agree && rest::agree;
  using type = typename rest::type;
};

/// Scalars stay scalars.
template <class E, class... Operands>
using result_t =
    std::conditional_t<(is_tile_v<Operands> || ...), tile<E, typename joint_shape<shape_t<Operands>...>::type>, E>;

template <class... Shapes>
struct check_broadcast {
  static_assert(joint_shape<Shapes...>::agree,
                "these shapes do not broadcast: counted from the last axis, lengths must be equal or 1; "
                "ct::reshape an operand, or change its tile shape");
  static constexpr bool done = true;
};

/// `Op` with results of type `E`, on operands that have their element types already.
template <operation Op, class E, rounding_mode Mode = rounding_mode::round_ties_to_even, bool Flush = false,
          class... Operands>
TILE2CU_FUNCTION auto apply(const Operands&... operands) {
  static_assert(check_broadcast<shape_t<Operands>...>::done);
  return detail::elementwise<result_t<E, Operands...>, Op, Mode, Flush>(operands...);
}

/// The base language's rule: a scalar takes the element type of a tile.
template <class L, class R>
using base_element_t = std::conditional_t<is_tile_v<L> == is_tile_v<R>, common_element_t<element_t<L>, element_t<R>>,
                                          element_t<std::conditional_t<is_tile_v<L>, L, R>>>;

/// As in `pixels * 0.5f`. A `double` is more likely a missing suffix, and would be slow.
template <class T, class Scalar>
concept becomes_floating =
    extended_v<T> && is_tile_v<T> && integral<element_t<T>> && one_of<Scalar, float, __half, __nv_bfloat16>;

template <class L, class R>
using arithmetic_element_t =
    std::conditional_t<becomes_floating<L, R>, R, std::conditional_t<becomes_floating<R, L>, L, base_element_t<L, R>>>;

template <class From, class To>
concept converts_as_operand =
    non_narrowing_scalar_convertible_to<From, To> || (integral<From> && floating_point_scalar<To>);

/// The common type, or the tile's if that would narrow one of two integers.
template <class L, class R, class Common = common_element_t<element_t<L>, element_t<R>>>
using comparison_element_t =
    std::conditional_t<converts_as_operand<element_t<L>, Common> && converts_as_operand<element_t<R>, Common>, Common,
                       base_element_t<L, R>>;

template <class E, class... Operands>
struct check_operands {
  static constexpr bool arithmetic = (arithmetic_scalar<Operands> && ...);
  static_assert(arithmetic,
                "arithmetic needs integer, half, bfloat16, float or double elements; "
                "convert fp4, fp8 and tf32 with ct::element_cast first");
  static_assert(!arithmetic || (converts_as_operand<Operands, E> && ...),
                "an operand would be narrowed: a scalar takes the element type of a tile, and neither may lose range, "
                "precision or its sign; give both one type (0.5f, 1u, a cast or ct::element_cast)");
  static constexpr bool done = true;
};

/// To nearest, and never as part of an FMA. It follows the language's own modes.
inline constexpr auto unfused_rounding =
    static_cast<rounding_mode>(static_cast<int>(rounding_mode::round_ties_to_away) + 1);

/// Integers are exact, and need no modes.
template <class E, rounding_mode Mode>
inline constexpr rounding_mode rounding_v = floating_point_scalar<E> ? Mode : rounding_mode::round_ties_to_even;
template <class E, subnormals_rounding_mode Subnormals>
inline constexpr bool flush_v = one_of<E, float> && Subnormals == subnormals_rounding_mode::round_subnormals_to_zero;

template <rounding_mode Mode>
concept ieee_rounding = Mode != rounding_mode::round_approximate && Mode != rounding_mode::round_full;

template <class E, rounding_mode Mode, subnormals_rounding_mode Subnormals>
struct check_modes {
  static_assert(Mode != rounding_mode::round_ties_to_away, "only ct::element_cast to tf32 rounds ties away from zero");
  static_assert(extended_v<E> || one_of<E, float> ||
                    (ieee_rounding<Mode> && Subnormals == default_subnormals_rounding_mode()),
                "with --strict only float is approximated or flushed to zero: leave out the mode");
  static_assert(extended_v<E> || floating_point_scalar<E> || Mode == default_rounding_mode() ||
                    Mode == unfused_rounding,
                "with --strict integers take no rounding mode");
  static constexpr bool done = true;
};

template <operation Op, rounding_mode Mode = rounding_mode::round_ties_to_even,
          subnormals_rounding_mode Subnormals = subnormals_rounding_mode::preserve_subnormals, class L, class R>
TILE2CU_FUNCTION auto arithmetic(const L& a, const R& b) {
  using E = arithmetic_element_t<L, R>;
  static_assert(check_operands<E, judged_t<L, E, R>, judged_t<R, E, L>>::done &&
                check_modes<E, Mode, Subnormals>::done);
  static_assert(Op == operation::div || ieee_rounding<Mode>,
                "this operation has no approximate form: use an IEEE rounding mode");
  constexpr bool masks = Op == operation::bit_and;
  return detail::apply<Op, E, rounding_v<E, Mode>, flush_v<E, Subnormals>>(detail::operand_as<E, masks>(a),
                                                                           detail::operand_as<E, masks>(b));
}

template <operation Op, class L, class R>
TILE2CU_FUNCTION auto integer_arithmetic(const L& a, const R& b) {
  static_assert(integral<element_t<L>> && integral<element_t<R>>,
                "this operation needs integer elements: convert with ct::element_cast or ct::element_bitcast");
  return detail::arithmetic<Op>(a, b);
}

template <class T>
TILE2CU_FUNCTION with_element_t<T, unsigned long long> address_of(const T& pointers) {
  return detail::bitcast<with_element_t<T, unsigned long long>>(pointers);
}

template <operation Op, class L, class R>
TILE2CU_FUNCTION auto compare(const L& a, const R& b) {
  if constexpr (pointer_scalar<element_t<L>> && pointer_scalar<element_t<R>>) {
    return detail::apply<Op, bool>(detail::address_of(a), detail::address_of(b));
  } else {
    using E = comparison_element_t<L, R>;
    static_assert(check_operands<E, judged_t<L, E, R>, judged_t<R, E, L>>::done);
    return detail::apply<Op, bool>(detail::operand_as<E>(a), detail::operand_as<E>(b));
  }
}

template <class E>
struct promoted : type_is<E> {};
template <integral E>
struct promoted<E> : type_is<decltype(+E{})> {};

template <class L, class R, class E>
concept operands_convert = broadcast_compatible<L, R> && converts_as_operand<tile_element_t<L>, E> &&
                           converts_as_operand<tile_element_t<R>, E>;

}  // namespace detail

/// Which operands an operator takes, and the types that it brings them to.
/// \code
/// static_assert(ct::arithmetic_tile_convertible<Floats, int> && ct::arithmetic_tile_comparable<Floats, Ints>);
/// ct::arithmetic_tile_conversion_t<Floats, Ints> sum = x + i;
/// ct::arithmetic_tile_comparison_t<Floats, Floats> compared = x;
/// ct::mutual_broadcast_t<float, Ints, float> stretched = ct::full<Floats>(1);
/// ct::arithmetic_tile_promotion_t<Ints> promoted = +i;
/// \endcode
template <class L, class R>
concept arithmetic_tile_convertible =
    arithmetic_tile<L> && arithmetic_tile<R> &&
    detail::operands_convert<L, R, detail::base_element_t<std::remove_cv_t<L>, std::remove_cv_t<R>>>;

template <class L, class R>
concept arithmetic_tile_comparable =
    arithmetic_tile<L> && arithmetic_tile<R> &&
    detail::operands_convert<L, R, detail::common_element_t<tile_element_t<L>, tile_element_t<R>>>;

template <class L, class R>
  requires arithmetic_tile_convertible<L, R>
using arithmetic_tile_conversion_t = detail::result_t<detail::base_element_t<std::remove_cv_t<L>, std::remove_cv_t<R>>,
                                                      std::remove_cv_t<L>, std::remove_cv_t<R>>;

template <class L, class R>
  requires arithmetic_tile_comparable<L, R>
using arithmetic_tile_comparison_t = detail::result_t<detail::common_element_t<tile_element_t<L>, tile_element_t<R>>,
                                                      std::remove_cv_t<L>, std::remove_cv_t<R>>;

template <tile_like A, tile_like B, scalar E>
  requires broadcast_compatible<A, B>
using mutual_broadcast_t = detail::result_t<E, std::remove_cv_t<A>, std::remove_cv_t<B>>;

template <arithmetic_tile T>
using arithmetic_tile_promotion_t = tile_with_element_t<T, typename detail::promoted<tile_element_t<T>>::type>;

}  // namespace cuda::tiles
