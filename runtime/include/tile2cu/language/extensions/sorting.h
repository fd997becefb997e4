// Sorting and selection along an axis. NaN is above every number.
#pragma once

#include "tile2cu/language/extensions/combining.h"
#include "tile2cu/language/extensions/names.h"
#include "tile2cu/language/extensions/windows.h"
#include "tile2cu/language/reductions.h"

#ifndef __TILE2CU_PARSING__
#include "tile2cu/language/reference/sorting.h"
#endif

namespace cuda::tiles::detail {

/// The first `Count` keys in order, and where they were.
template <size_t Count, size_t Axis, bool Descending, class T>
TILE2CU_FUNCTION auto first_in_order(const T& keys) {
  using S = typename with_length<shape_t<T>, Axis, Count>::type;
  using R = pair<tile<element_t<T>, S>, tile<int, S>>;
  return detail::sort_with_positions<R, static_cast<int>(Axis), Descending>(keys);
}

}  // namespace cuda::tiles::detail

namespace tile2cu {

enum class order : std::uint8_t { ascending, descending };

/// Sorts each line along an axis. NaN is above every number.
/// \code auto rising = tx::sort<1>(x), falling = tx::sort<1, tx::order::descending>(x); \endcode
template <ct::integral auto Axis, order Direction = order::ascending, ct::tile_like T>
TILE2CU_FUNCTION auto sort(T x) {
  static_assert(language::check_axis<Axis, ct::tile_shape_t<T>>::done);
  return language::sort<T, static_cast<int>(Axis), Direction == order::descending>(x);
}

/// Equal keys keep their order.
/// \code auto [keys, values] = tx::sort_by_key<1>(x, i); \endcode
template <ct::integral auto Axis, order Direction = order::ascending, ct::tile_like T, ct::tile_like U>
TILE2CU_FUNCTION auto sort_by_key(T keys, U values) {
  using S = ct::tile_shape_t<T>;
  constexpr bool shapes_agree = language::same_lengths<S, ct::tile_shape_t<U>>;
  static_assert(shapes_agree, "the keys and the values need one shape: use ct::broadcast");
  static_assert(language::check_axis<Axis, S>::done);
  if constexpr (shapes_agree && language::axis_of<Axis, S>) {
    constexpr auto axis = static_cast<size_t>(Axis);
    const auto sorted =
        language::first_in_order<language::length_v<S, axis>, axis, Direction == order::descending>(keys);
    return pair<T, U>{sorted.first, language::gather_along<axis>(values, sorted.second, language::axes_of<S>{})};
  } else {
    return pair<T, U>{keys, values};
  }
}

/// The `Count` largest elements, largest first, and their `int` positions. Of equal ones the earlier comes first.
/// \code auto [best, positions] = tx::top_k<2, 1>(x); \endcode
template <ct::integral auto Count, ct::integral auto Axis, ct::tile_like T>
TILE2CU_FUNCTION auto top_k(T x) {
  using S = ct::tile_shape_t<T>;
  static_assert(language::check_axis<Axis, S>::done);
  if constexpr (language::axis_of<Axis, S>) {
    constexpr auto count = static_cast<size_t>(Count), axis = static_cast<size_t>(Axis);
    constexpr bool fits = count >= 1 && count <= language::length_v<S, axis>;
    static_assert(fits, "top_k takes at least one element, and at most the axis's length: write top_k<K, axis>");
    return language::first_in_order<fits ? count : 1, axis, true>(x);
  } else {
    return pair<T, T>{x, x};
  }
}

}  // namespace tile2cu
