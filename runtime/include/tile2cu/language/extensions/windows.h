// Parts of a tile, at any offset or position.
#pragma once

#include "tile2cu/language/arithmetic.h"
#include "tile2cu/language/extensions/names.h"
#include "tile2cu/language/operators.h"
#include "tile2cu/language/shaping.h"

namespace cuda::tiles::detail {

template <class S, class Steps, class T, size_t... Axes, class... Offsets>
TILE2CU_FUNCTION auto stepped_window(const T& x, std::index_sequence<Axes...> /*axes*/, Offsets... offsets) {
  static_assert(((length_v<Steps, Axes> > 0) && ...), "a window's steps must be positive");
  static_assert((((length_v<S, Axes> - 1) * length_v<Steps, Axes> < length_v<shape_t<T>, Axes>) && ...),
                "this window is larger than its tile: it must lie inside");
  return detail::window<tile<element_t<T>, plain_shape_t<S>>, length_v<Steps, Axes>...>(x,
                                                                                        static_cast<int>(offsets)...);
}

/// Scalars stay scalars, which tells the translator that a whole slice is read.
template <class R, class Position>
TILE2CU_FUNCTION auto gather_position(const Position& position) {
  if constexpr (is_tile_v<Position>) {
    return detail::stretch<with_element_t<R, int>>(position);
  } else {
    return detail::cast<int>(position);
  }
}

template <class T, class... Positions>
TILE2CU_FUNCTION auto gather_at(const T& x, const Positions&... positions) {
  static_assert(check_broadcast<shape_t<Positions>...>::done);
  using R = result_t<element_t<T>, Positions...>;
  return detail::gather<R>(x, detail::gather_position<R>(positions)...);
}

/// `wanted` are the positions in `part` of the elements of `x`.
template <class T, class Part, size_t... Axes, class... Positions>
TILE2CU_FUNCTION auto overlay(const T& x, const Part& part, std::index_sequence<Axes...> /*axes*/,
                              const Positions&... wanted) {
  static_assert(((length_v<shape_t<Part>, Axes> <= length_v<shape_t<T>, Axes>) && ...),
                "this window is larger than its tile: it must lie inside");
  const auto covered = ((wanted >= 0 && wanted < static_cast<int>(length_v<shape_t<Part>, Axes>)) && ...);
  // A row, a column or a channel need not move.
  if constexpr (shape_broadcastable_to<shape_t<Part>, shape_t<T>>) {
    return detail::stretch<T>(tiles::select(covered, part, x));
  } else {
    const auto spread = detail::gather_at(
        part, tiles::min(tiles::max(wanted, 0), static_cast<int>(length_v<shape_t<Part>, Axes> - 1))...);
    return detail::stretch<T>(tiles::select(covered, spread, x));
  }
}

template <class T, class Part, size_t... Axes, class... Offsets>
TILE2CU_FUNCTION auto replace_window(const T& x, const Part& part, std::index_sequence<Axes...> axes,
                                     Offsets... offsets) {
  return detail::overlay(
      x, part, axes,
      (detail::line<int, length_v<shape_t<T>, Axes>, Axes, sizeof...(Axes)>() - static_cast<int>(offsets))...);
}

}  // namespace cuda::tiles::detail

namespace tile2cu {

/// Element i is `x[offset + i * step]`. The window must lie inside `x`.
/// \code auto right = tx::window<ct::shape<4, 6>>(x, 0, 2); \endcode
template <ct::shape_like S, ct::shape_like Steps = typename language::line_shape<1, 0, S::rank()>::type,
          ct::tile_like T, language::index... Offsets>
TILE2CU_FUNCTION auto window(T x, Offsets... offsets) {
  constexpr bool ranks_agree =
      S::rank() == ct::tile_rank_v<T> && Steps::rank() == S::rank() && sizeof...(Offsets) == S::rank();
  static_assert(ranks_agree, "a window needs a shape and steps of the tile's rank, and one offset for each axis");
  if constexpr (ranks_agree && S::rank() > 0) {
    return language::stepped_window<S, Steps>(x, language::axes_of<S>{}, offsets...);
  } else {
    return language::stretch<ct::tile<ct::tile_element_t<T>, language::plain_shape_t<S>>>(x);
  }
}

/// `x` with the window at `offsets` replaced by `part`.
/// \code auto patched = tx::with_window(x, ct::zeros<ct::tile<float, ct::shape<2, 2>>>(), 1, 3); \endcode
template <ct::tile_like T, ct::tile_like Part, language::index... Offsets>
TILE2CU_FUNCTION T with_window(T x, Part part, Offsets... offsets) {
  using E = ct::tile_element_t<T>;
  constexpr bool ranks_agree = ct::tile_rank_v<Part> == ct::tile_rank_v<T> && sizeof...(Offsets) == ct::tile_rank_v<T>;
  static_assert(ranks_agree, "with_window needs a part of the tile's rank, and one offset for each axis");
  static_assert(language::converts_as_operand<ct::tile_element_t<Part>, E>,
                "the part would be narrowed: convert it with ct::element_cast");
  if constexpr (!ranks_agree) {
    return x;
  } else if constexpr (sizeof...(Offsets) == 0) {
    return language::stretch<T>(part);
  } else {
    return language::replace_window(x, language::cast<E>(part), language::axes_of<ct::tile_shape_t<T>>{}, offsets...);
  }
}

/// The elements of `x` at `positions`, which broadcast together and must lie inside.
/// \code auto reversed = tx::gather(x, tx::arange<4, 0, 2>(), 7 - tx::arange<8, 1, 2>()); \endcode
template <ct::tile_like T, language::operand... Positions>
TILE2CU_FUNCTION auto gather(T x, Positions... positions) {
  constexpr bool valid =
      sizeof...(Positions) == ct::tile_rank_v<T> && (ct::integral<language::element_t<Positions>> && ...);
  static_assert(valid, "gather needs one integer tile or scalar for each axis of the tile");
  if constexpr (valid && sizeof...(Positions) > 0) {
    return language::gather_at(x, positions...);
  } else {
    return x;
  }
}

/// `start`, `start + 1`, ... along `Axis`, with length 1 on the other axes. They are `int` unless `start` is wider.
/// \code
/// auto columns = tx::arange<8, 1, 2>(8 * ct::bid().x);  // 1 x 8
/// \endcode
template <size_t Length, size_t Axis = 0, size_t Rank = 1, language::index Start = int>
TILE2CU_FUNCTION auto arange(Start start = 0) {
  static_assert(Axis < Rank, "the axis of arange must be below its rank: write arange<Length, Axis, Rank>");
  static_assert(ct::integral<language::element_t<Start>>,
                "the start of arange must be an integer: add a floating one to ct::element_cast of the result");
  constexpr bool is_wide = language::is_constant_v<Start> ? (language::static_value_v<Start> + (1ULL << 31)) >> 32 != 0
                                                          : sizeof(language::element_t<Start>) > sizeof(int);
  using E = std::conditional_t<is_wide, long long, int>;
  return static_cast<E>(start) + language::cast<E>(language::line<int, Length, Axis, Rank>());
}

}  // namespace tile2cu
