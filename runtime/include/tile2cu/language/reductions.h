// Reductions, which keep their axis with length 1, and inclusive scans.
#pragma once

#include "tile2cu/language/arithmetic.h"
#include "tile2cu/language/shaping.h"

namespace cuda::tiles {
namespace detail {

template <auto Axis, class S>
struct check_axis {
  static_assert(axis_of<Axis, S>, "the axis must be at least 0 and below the tile's rank");
  static constexpr bool done = true;
};

template <class T, auto Axis>
using reduced_t = tile<element_t<T>, typename with_length<shape_t<T>, static_cast<size_t>(Axis), 1>::type>;

template <operation Op, rounding_mode Mode, bool Flush>
struct combine {
  template <class E>
  TILE2CU_FUNCTION E operator()(E a, E b) const {
    return detail::elementwise<E, Op, Mode, Flush>(a, b);
  }
};

template <bool Scan, auto Axis, operation Op, rounding_mode Mode = default_rounding_mode(),
          subnormals_rounding_mode Subnormals = default_subnormals_rounding_mode(), class T>
TILE2CU_FUNCTION auto fold(const T& x) {
  using E = element_t<T>;
  static_assert(check_axis<Axis, shape_t<T>>::done && check_operands<E, E>::done &&
                check_modes<E, Mode, Subnormals>::done);
  static_assert(ieee_rounding<Mode>, "a reduction or scan has no approximate form: use an IEEE rounding mode");
  static_assert(integral<E> || (Op != operation::bit_and && Op != operation::bit_or && Op != operation::bit_xor),
                "a bitwise reduction needs integer elements");
  using Function = combine<Op, rounding_v<E, Mode>, flush_v<E, Subnormals>>;
  if constexpr (Op == operation::add && one_of<E, bool>) {
    static_assert(extended_v<T>, "with --strict a sum of bool is its parity: convert it with ct::element_cast<int>");
    return detail::fold<Scan, Axis, Op>(detail::cast<int>(x));
  } else if constexpr (Scan) {
    return detail::scan<T, static_cast<int>(Axis), true>(Function{}, x);
  } else {
    return detail::reduce<reduced_t<T, Axis>, static_cast<int>(Axis), true>(Function{}, x);
  }
}

/// Reduces the first `Rank` axes, the others having length 1.
template <operation Op, size_t Rank, class T>
TILE2CU_FUNCTION auto fold_all(const T& x) {
  if constexpr (Rank == 0) {
    static_assert(extended_v<T>, "with --strict a reduction needs an axis: write ct::sum<0>(t)");
    return detail::reshape<element_t<T>>(x);
  } else {
    return detail::fold_all<Op, Rank - 1>(detail::fold<false, Rank - 1, Op>(x));
  }
}

/// The lowest position that holds the `Best` of the elements, which is NaN only if all are, and then equals none.
template <auto Axis, operation Best, class T>
TILE2CU_FUNCTION auto best_position(const T& x) {
  using S = shape_t<T>;
  using Positions = tile<unsigned, S>;
  using R = reduced_t<Positions, Axis>;
  constexpr unsigned kNone = ~0U;
  const auto is_best = detail::apply<operation::equal, bool>(x, detail::fold<false, Axis, Best>(x));
  const auto positions = detail::stretch<Positions>(detail::line<unsigned, length_v<S, Axis>, Axis, S::rank()>());
  const R lowest =
      detail::fold<false, Axis, operation::min>(detail::apply<operation::select, unsigned>(is_best, positions, kNone));
  return detail::apply<operation::select, unsigned>(detail::apply<operation::equal, bool>(lowest, kNone), 0U, lowest);
}

}  // namespace detail

/// The type of a reduction, which keeps its axis with length 1.
/// \code ct::reduction_result_t<Floats, 1> row_sums = ct::sum<1>(x); \endcode
template <tile_like T, size_t Axis>
using reduction_result_t = detail::reduced_t<std::remove_cv_t<T>, Axis>;

#define TILE2CU_ROUNDED_FOLD(name, is_scan, op)                                                    \
  template <integral auto Axis, rounding_mode Mode = detail::unnamed_rounding,                     \
            subnormals_rounding_mode Subnormals = default_subnormals_rounding_mode(), tile_like T> \
  TILE2CU_FUNCTION auto name(T x, integral_constant<Axis> = {}, rounding_mode_constant<Mode> = {}, \
                             subnormals_rounding_mode_constant<Subnormals> = {}) {                 \
    constexpr auto mode = detail::requested_rounding<detail::operation::op, Mode>;                 \
    return detail::fold<is_scan, Axis, detail::operation::op, mode, Subnormals>(x);                \
  }

/// The sum or the product along an axis, which keeps length 1. Without an axis, `sum` gives a scalar.
/// \code
/// auto means = ct::sum<1>(x) / 8.0f, volumes = ct::prod<1>(x);
/// float total = ct::sum(x);
/// \endcode
TILE2CU_ROUNDED_FOLD(sum, false, add)
TILE2CU_ROUNDED_FOLD(prod, false, mul)
/// The running sums or products along an axis, each element included.
/// \code auto sums = ct::partial_sum<1>(x), products = ct::partial_prod<1>(x); \endcode
TILE2CU_ROUNDED_FOLD(partial_sum, true, add)
TILE2CU_ROUNDED_FOLD(partial_prod, true, mul)

#undef TILE2CU_ROUNDED_FOLD

/// The largest or the smallest element along an axis. Without an axis they give a scalar.
/// \code auto range = ct::reduce_max<1>(x) - ct::reduce_min<1>(x); \endcode
template <integral auto Axis, nan_propagation_mode Nan = default_nan_propagation_mode(),
          subnormals_rounding_mode Subnormals = default_subnormals_rounding_mode(), tile_like T>
TILE2CU_FUNCTION auto reduce_max(T x, integral_constant<Axis> = {}, nan_propagation_mode_constant<Nan> = {},
                                 subnormals_rounding_mode_constant<Subnormals> = {}) {
  return detail::fold<false, Axis, detail::max_v<detail::element_t<T>, Nan>, default_rounding_mode(), Subnormals>(x);
}

template <integral auto Axis, nan_propagation_mode Nan = default_nan_propagation_mode(),
          subnormals_rounding_mode Subnormals = default_subnormals_rounding_mode(), tile_like T>
TILE2CU_FUNCTION auto reduce_min(T x, integral_constant<Axis> = {}, nan_propagation_mode_constant<Nan> = {},
                                 subnormals_rounding_mode_constant<Subnormals> = {}) {
  return detail::fold<false, Axis, detail::min_v<detail::element_t<T>, Nan>, default_rounding_mode(), Subnormals>(x);
}

#define TILE2CU_REDUCTION(name, result)                           \
  template <integral auto Axis, tile_like T>                      \
  TILE2CU_FUNCTION auto name(T x, integral_constant<Axis> = {}) { \
    return result;                                                \
  }

/// The bits that all, any, or an odd number of the elements along an axis have.
/// \code
/// auto common = ct::reduce_bitand<1>(i), seen = ct::reduce_bitor<1>(i), parity = ct::reduce_bitxor<1>(i);
/// \endcode
TILE2CU_REDUCTION(reduce_bitand, (detail::fold<false, Axis, detail::operation::bit_and>(x)))
TILE2CU_REDUCTION(reduce_bitor, (detail::fold<false, Axis, detail::operation::bit_or>(x)))
TILE2CU_REDUCTION(reduce_bitxor, (detail::fold<false, Axis, detail::operation::bit_xor>(x)))
/// Whether all elements along an axis are true, or any.
/// \code auto full_rows = ct::all_of<1>(mask), used_rows = ct::any_of<1>(mask); \endcode
TILE2CU_REDUCTION(all_of, (tiles::reduce_bitand<Axis>(detail::cast<bool>(x))))
TILE2CU_REDUCTION(any_of, (tiles::reduce_bitor<Axis>(detail::cast<bool>(x))))
/// The position of the first largest or smallest element along an axis.
/// \code auto best = ct::max_element<1>(x), worst = ct::min_element<1>(x); \endcode
TILE2CU_REDUCTION(max_element, (detail::best_position<Axis, detail::operation::max>(x)))
TILE2CU_REDUCTION(min_element, (detail::best_position<Axis, detail::operation::min>(x)))

#undef TILE2CU_REDUCTION

template <tile_like T>
TILE2CU_FUNCTION auto sum(T x) {
  return detail::fold_all<detail::operation::add, tile_rank_v<T>>(x);
}

template <tile_like T>
TILE2CU_FUNCTION auto reduce_max(T x) {
  return detail::fold_all<detail::operation::max, tile_rank_v<T>>(x);
}

template <tile_like T>
TILE2CU_FUNCTION auto reduce_min(T x) {
  return detail::fold_all<detail::operation::min, tile_rank_v<T>>(x);
}

}  // namespace cuda::tiles
