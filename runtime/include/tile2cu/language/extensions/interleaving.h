// Taking interleaved elements apart, and putting them together.
#pragma once

#include "tile2cu/language/extensions/names.h"
#include "tile2cu/language/parts.h"

namespace tile2cu {

/// Tiles of one type, for an index or a structured binding.
/// \code tx::tile_array<ct::tile<float, ct::shape<4, 4>>, 2> halves = tx::deinterleave<2, 1>(x); \endcode
template <class T, size_t Count>
struct tile_array {
  T items[Count];

  TILE2CU_FUNCTION T& operator[](size_t index) { return items[index]; }
  TILE2CU_FUNCTION const T& operator[](size_t index) const { return items[index]; }
  template <size_t Index>
  TILE2CU_FUNCTION T get() const {
    return items[Index];
  }
};

}  // namespace tile2cu

// NOLINTBEGIN(bugprone-std-namespace-modification): structured bindings ask for these
template <class T, std::size_t Count>
struct std::tuple_size<tile2cu::tile_array<T, Count>> : std::integral_constant<std::size_t, Count> {};
template <std::size_t Index, class T, std::size_t Count>
struct std::tuple_element<Index, tile2cu::tile_array<T, Count>> {
  using type = T;
};
// NOLINTEND(bugprone-std-namespace-modification)

namespace cuda::tiles::detail {

template <class R, size_t Axis, size_t Count, size_t Member, class T, size_t... Axes>
TILE2CU_FUNCTION R every_nth(const T& x, std::index_sequence<Axes...> /*axes*/) {
  using Part = tile<element_t<T>, typename with_length<shape_t<T>, Axis, length_v<shape_t<T>, Axis> / Count>::type>;
  constexpr size_t step = length_v<shape_t<Part>, Axis> > 1 ? Count : 1;
  return detail::reshape<R>(
      detail::window<Part, (Axes == Axis ? step : 1)...>(x, static_cast<int>(Axes == Axis ? Member : 0)...));
}

/// The interleaved parts of `x` along `Axis`, each with the shape `S`.
template <class S, size_t Axis, class T, size_t... Members>
TILE2CU_FUNCTION auto members_of(const T& x, std::index_sequence<Members...> /*members*/) {
  using R = tile<element_t<T>, S>;
  return ::tile2cu::tile_array<R, sizeof...(Members)>{
      {detail::every_nth<R, Axis, sizeof...(Members), Members>(x, axes_of<shape_t<T>>{})...}};
}

template <size_t Axis, class First, class... Rest>
TILE2CU_FUNCTION auto joined(const First& first, const Rest&... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return first;
  } else {
    return tiles::cat<Axis>(first, detail::joined<Axis>(rest...));
  }
}

template <class First, class... Rest>
struct first_tile : std::conditional_t<is_tile_v<First>, type_is<First>, first_tile<Rest..., void>> {};
template <class... Rest>
struct first_tile<void, Rest...> : type_is<tile<int, shape<>>> {};

/// What the members of a cell become: they broadcast together, and have the elements of the first tile among them.
template <class... Members>
struct common_member {
  using element = element_t<typename first_tile<Members...>::type>;
  using type = tile<element, typename joint_shape<shape_t<Members>...>::type>;

  static_assert((is_tile_v<Members> || ...), "at least one operand must be a tile");
  static_assert(check_broadcast<shape_t<Members>...>::done);
  static_assert((converts_as_operand<judged_t<Members, element, type>, element> && ...),
                "an operand would be narrowed to the elements of the first tile: convert with ct::element_cast");

  template <class T>
  TILE2CU_FUNCTION static type from(const T& member) {
    return detail::stretch<type>(detail::operand_as<element>(member));
  }
};

template <class S, size_t Length, size_t... Axes>
TILE2CU_FUNCTION constexpr shape<length_v<S, Axes>..., Length> with_last_axis(std::index_sequence<Axes...> /*axes*/) {
  return {};
}

template <class S, size_t... Axes>
TILE2CU_FUNCTION constexpr shape<length_v<S, Axes>...> first_axes(std::index_sequence<Axes...> /*axes*/) {
  return {};
}

template <class S, size_t Length>
using with_last_axis_t = decltype(detail::with_last_axis<S, Length>(axes_of<S>{}));

}  // namespace cuda::tiles::detail

namespace tile2cu {

/// Along `Axis`: the first element of each operand, then the second of each, and so on.
/// \code
/// auto alternating = tx::interleave<1>(x, y);  // 4 x 16
/// \endcode
template <size_t Axis, language::operand First, language::operand... Rest>
TILE2CU_FUNCTION auto interleave(First first, Rest... rest) {
  using Member = language::common_member<First, Rest...>;
  using S = language::shape_t<typename Member::type>;
  static_assert(language::axis_of<Axis, S>, "the axis of interleave must be below the tiles' rank");
  if constexpr (language::axis_of<Axis, S>) {
    constexpr size_t length = language::length_v<S, Axis>;
    return ct::reshape<typename language::with_length<S, Axis, length * (1 + sizeof...(Rest))>::type>(
        language::joined<Axis + 1>(language::split_axis<Axis, length, 1>(Member::from(first)),
                                   language::split_axis<Axis, length, 1>(Member::from(rest))...));
  } else {
    return first;
  }
}

/// The inverse: `Count` tiles, each of which has every `Count`th element along `Axis`.
/// \code auto [even, odd] = tx::deinterleave<2, 1>(x); \endcode
template <size_t Count, size_t Axis, ct::tile_like T>
TILE2CU_FUNCTION auto deinterleave(T x) {
  using S = ct::tile_shape_t<T>;
  static_assert(language::axis_of<Axis, S>, "the axis of deinterleave must be below the tile's rank");
  if constexpr (!language::axis_of<Axis, S>) {
    return x;
  } else if constexpr (Count == 0 || language::length_v<S, Axis> % (Count > 0 ? Count : 1) != 0) {
    static_assert(!ct::tile_like<T>, "the count must divide the length of the axis: write deinterleave<Count, Axis>");
    return x;
  } else {
    constexpr size_t length = language::length_v<S, Axis> / Count;
    return language::members_of<typename language::with_length<S, Axis, length>::type, Axis>(
        x, std::make_index_sequence<Count>{});
  }
}

/// A tile with a new last axis, which has one element of each operand.
/// \code
/// auto rgb = tx::merge_channels(x, y, 0.0f);  // 4 x 8 x 3
/// \endcode
template <language::operand First, language::operand... Rest>
TILE2CU_FUNCTION auto merge_channels(First first, Rest... rest) {
  using Member = language::common_member<First, Rest...>;
  using S = language::shape_t<typename Member::type>;
  using One = language::with_last_axis_t<S, 1>;
  return language::joined<S::rank()>(ct::reshape<One>(Member::from(first)), ct::reshape<One>(Member::from(rest))...);
}

/// The inverse: a tile without the last axis for each position on it.
/// \code auto [first, second] = tx::split_channels(ct::reshape<ct::shape<16, 2>>(x)); \endcode
template <ct::tile_like T>
TILE2CU_FUNCTION auto split_channels(T pixels) {
  using S = ct::tile_shape_t<T>;
  static_assert(S::rank() > 0, "split_channels needs a tile whose last axis has the channels");
  if constexpr (S::rank() > 0) {
    constexpr size_t last = S::rank() - 1;
    return language::members_of<decltype(language::first_axes<S>(std::make_index_sequence<last>{})), last>(
        pixels, std::make_index_sequence<language::length_v<S, last>>{});
  } else {
    return pixels;
  }
}

}  // namespace tile2cu
