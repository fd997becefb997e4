// Sums, minima and maxima of a window that slides along one axis of a tile.
#pragma once

#include "tile2cu/language/extensions/names.h"
#include "tile2cu/language/reductions.h"

namespace cuda::tiles::detail {

template <operation Op, auto Axis, auto Width, class T>
TILE2CU_FUNCTION auto sliding(const T& x) {
  using E = element_t<T>;
  using S = shape_t<T>;
  static_assert(check_axis<Axis, S>::done && check_operands<E, E>::done);
  if constexpr (axis_of<Axis, S>) {
    constexpr size_t length = length_v<S, Axis>;
    constexpr bool fits = Width >= 1 && static_cast<size_t>(Width) <= length;
    static_assert(
        fits, "the width must be from 1 to the tile's length along the axis: load a halo of Width - 1 more elements");
    if constexpr (fits && Width > 1) {
      using R = tile<E, typename with_length<S, static_cast<size_t>(Axis), length - Width + 1>::type>;
      return detail::slide<R, Op, static_cast<int>(Axis)>(x);
    } else {
      return x;
    }
  } else {
    return x;
  }
}

}  // namespace cuda::tiles::detail

namespace tile2cu {

// Element i along `Axis` combines the elements i to i + Width - 1, so the result is shorter by Width - 1.

/// Integers of less than 32 bits, and bools, are summed as `int`.
/// \code
/// auto sums = tx::sliding_sum<1, 3>(x);  // 4 x 6
/// \endcode
template <ct::integral auto Axis, ct::integral auto Width, ct::tile_like T>
TILE2CU_FUNCTION auto sliding_sum(T x) {
  using E = ct::tile_element_t<T>;
  using Sum = std::conditional_t<ct::integral<E> && sizeof(E) < sizeof(int), int, E>;
  return language::sliding<language::operation::add, Axis, Width>(language::cast<Sum>(x));
}

/// The minimum or the maximum of each `Width` neighbours along an axis.
/// \code auto eroded = tx::sliding_min<1, 3>(x), dilated = tx::sliding_max<1, 3>(x); \endcode
template <ct::integral auto Axis, ct::integral auto Width, ct::tile_like T>
TILE2CU_FUNCTION auto sliding_min(T x) {
  return language::sliding<language::operation::min, Axis, Width>(x);
}

template <ct::integral auto Axis, ct::integral auto Width, ct::tile_like T>
TILE2CU_FUNCTION auto sliding_max(T x) {
  return language::sliding<language::operation::max, Axis, Width>(x);
}

}  // namespace tile2cu
