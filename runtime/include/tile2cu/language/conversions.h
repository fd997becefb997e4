// `element_cast` with a rounding mode or a saturation mode.
#pragma once

#include "tile2cu/language/operators.h"
#include "tile2cu/language/shaping.h"

namespace cuda::tiles {
namespace detail {

/// The mode of a conversion that names none.
template <class To>
inline constexpr rounding_mode usual_rounding_v =
    one_of<To, __nv_fp8_e8m0> ? rounding_mode::round_toward_positive : default_rounding_mode();

template <class From, class To, rounding_mode Mode>
consteval bool has_rounding() {
  if (Mode == usual_rounding_v<To>) return true;
  if (sizeof(To) == 1) return one_of<To, __nv_fp8_e8m0> && Mode == rounding_mode::round_toward_zero;
  if (!ieee_rounding<Mode>) return false;
  if (detail::keeps_every_value<From, To>() || Mode == rounding_mode::round_toward_zero) return true;
  return Mode == rounding_mode::round_ties_to_away ? one_of<From, float> && one_of<To, __nv_tf32> : one_of<To, float>;
}

/// Truncates floats or doubles and clamps them; NaN gives 0. The highest integer may be neither, but the one after it
/// is a power of two.
template <class E, class T>
TILE2CU_FUNCTION auto clamp_to_integer(const T& x) {
  using From = element_t<T>;
  constexpr From limit = 2 * static_cast<From>(1ULL << (digits_v<E> - 1));
  const auto raised = detail::apply<operation::max, From>(x, static_cast<From>(lowest_v<E>));
  const auto safe = detail::apply<operation::select, From>(x < limit, raised, From{0});
  return detail::apply<operation::select, E>(x >= limit, E{highest_v<E>}, detail::cast<E>(safe));
}

}  // namespace detail

template <scalar E, rounding_mode Mode, tile_like T>
TILE2CU_FUNCTION auto element_cast(T x, rounding_mode_constant<Mode> /*mode*/) {
  using From = detail::element_t<T>;
  using To = std::remove_cv_t<E>;
  constexpr bool floating = floating_point_scalar<From> && floating_point_scalar<To>;
  static_assert(floating, "a rounding mode applies only from floating to floating elements: leave it out");
  static_assert(!floating || detail::has_rounding<From, To, Mode>(),
                "this conversion lacks that rounding mode: e8m0 takes toward zero and toward positive, other 8- and "
                "4-bit types ties to even, and wider ones toward zero too");
  if constexpr (!floating) {
    return x;
  } else if constexpr (Mode == detail::usual_rounding_v<To> || detail::keeps_every_value<From, To>()) {
    return detail::cast<To>(x);
  } else {
    return detail::convert_rounded<detail::with_element_t<T, To>, Mode>(x);
  }
}

template <scalar E, saturation_mode Mode, tile_like T>
TILE2CU_FUNCTION auto element_cast(T x, saturation_mode_constant<Mode> /*mode*/) {
  using From = detail::element_t<T>;
  using To = std::remove_cv_t<E>;
  constexpr bool applies = basic_floating_point_scalar<From> && integral<To>;
  static_assert(applies,
                "a saturation mode applies only from half, bfloat16, float or double to integers: leave it out");
  if constexpr (!applies) {
    return x;
  } else if constexpr (Mode == saturation_mode::saturate_none || detail::one_of<To, bool>) {
    return detail::cast<To>(x);
  } else {
    return detail::clamp_to_integer<To>(detail::cast<std::conditional_t<sizeof(From) == 8, double, float>>(x));
  }
}

}  // namespace cuda::tiles
