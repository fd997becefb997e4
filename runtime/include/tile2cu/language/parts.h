// Replacing one of a tile's equal parts, and reading its bits as elements of another width.
#pragma once

#include "tile2cu/language/reductions.h"
#include "tile2cu/language/shaping.h"

namespace cuda::tiles {
namespace detail {

/// `S` with two axes in the place of one.
template <class S, size_t Axis, size_t Outer, size_t Inner, class Axes = std::make_index_sequence<S::rank() + 1>>
struct with_two_axes;
template <class S, size_t Axis, size_t Outer, size_t Inner, size_t... Axes>
struct with_two_axes<S, Axis, Outer, Inner, std::index_sequence<Axes...>> {
  using type = shape<(Axes == Axis       ? Outer
                      : Axes == Axis + 1 ? Inner
                                         : length_v<S, (Axes > Axis ? Axes - 1 : Axes)>)...>;
};

template <size_t Axis, size_t Outer, size_t Inner, class T>
TILE2CU_FUNCTION auto split_axis(const T& x) {
  return detail::reshape<tile<element_t<T>, typename with_two_axes<shape_t<T>, Axis, Outer, Inner>::type>>(x);
}

/// `part` again and again on the axes from `Axis` on, until it broadcasts to `S`.
template <class S, size_t Axis = 0, class Part>
TILE2CU_FUNCTION auto repeated(const Part& part) {
  if constexpr (Axis == S::rank()) {
    return part;
  } else if constexpr (constexpr size_t own = length_v<shape_t<Part>, Axis>, whole = length_v<S, Axis>;
                       own == 1 || own == whole) {
    return detail::repeated<S, Axis + 1>(part);
  } else {
    using E = element_t<Part>;
    const auto copies = detail::stretch<tile<E, typename with_two_axes<shape_t<Part>, Axis, whole / own, own>::type>>(
        detail::split_axis<Axis, 1, own>(part));
    return detail::repeated<S, Axis + 1>(
        detail::reshape<tile<E, typename with_length<shape_t<Part>, Axis, whole>::type>>(copies));
  }
}

/// Which positions along `Axis` belong to the part with that index.
template <class S, class Part, size_t Axis>
TILE2CU_FUNCTION auto is_in_part(int index) {
  if constexpr (length_v<S, Axis> == length_v<Part, Axis>) {
    return true;
  } else {
    const auto parts = detail::apply<operation::div, int>(detail::line<int, length_v<S, Axis>, Axis, S::rank()>(),
                                                          static_cast<int>(length_v<Part, Axis>));
    return detail::apply<operation::equal, bool>(parts, index);
  }
}

template <class First, class... Rest>
TILE2CU_FUNCTION auto all_hold(const First& first, const Rest&... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return first;
  } else {
    return detail::apply<operation::bit_and, bool>(first, detail::all_hold(rest...));
  }
}

/// No element of `x` moves, whichever part is meant.
template <class T, class Part, size_t... Axes, class... Indices>
TILE2CU_FUNCTION auto insert(const T& x, const Part& part, std::index_sequence<Axes...> axes, Indices... indices) {
  using S = shape_t<T>;
  // The reference checks the indices here.
  static_cast<void>(detail::extract<shape_t<Part>>(x, axes, indices...));
  const auto is_replaced = detail::all_hold(detail::is_in_part<S, shape_t<Part>, Axes>(static_cast<int>(indices))...);
  return detail::stretch<T>(detail::apply<operation::select, element_t<T>>(is_replaced, detail::repeated<S>(part), x));
}

template <size_t Bytes>
using unsigned_t = std::conditional_t<
    Bytes == 1, unsigned char,
    std::conditional_t<Bytes == 2, unsigned short, std::conditional_t<Bytes == 4, unsigned, unsigned long long>>>;

/// The bits of each element, as the lowest of a `Word`.
template <class Word, class T>
TILE2CU_FUNCTION auto bits_of(const T& x) {
  if constexpr (width_v<element_t<T>> == 4) {
    return detail::apply<operation::bit_and, Word>(
        detail::cast<Word>(detail::bitcast<with_element_t<T, unsigned char>>(x)), Word{15});
  } else {
    return detail::cast<Word>(tiles::element_bitcast<unsigned_t<sizeof(element_t<T>)>>(x));
  }
}

/// The inverse, with the shape `S`.
template <class E, class S, class T>
TILE2CU_FUNCTION auto from_bits(const T& words) {
  using Bits = unsigned_t<sizeof(E)>;
  const auto bits = detail::reshape<tile<Bits, S>>(detail::cast<Bits>(words));
  if constexpr (width_v<E> == 4) {
    return detail::bitcast<tile<E, S>>(bits);
  } else {
    return tiles::element_bitcast<E>(bits);
  }
}

/// 0, `Width`, 2 `Width` and so on, along the axis after `Axis`.
template <class Word, size_t Count, size_t Width, size_t Axis, size_t Rank>
TILE2CU_FUNCTION auto field_shifts() {
  return detail::apply<operation::mul, Word>(detail::line<Word, Count, Axis + 1, Rank + 1>(), static_cast<Word>(Width));
}

/// Neighbours along `Axis`, which have `Width` bits each, as elements of `E`.
template <class E, size_t Axis, size_t Width, class T>
TILE2CU_FUNCTION auto join_fields(const T& fields) {
  using S = shape_t<T>;
  using Word = element_t<T>;
  constexpr size_t count = width_v<E> / Width, length = length_v<S, Axis> / count;
  const auto shifted = detail::apply<operation::shift_left, Word>(
      detail::split_axis<Axis, length, count>(fields), detail::field_shifts<Word, count, Width, Axis, S::rank()>());
  return detail::from_bits<E, typename with_length<S, Axis, length>::type>(
      detail::fold<false, Axis + 1, operation::bit_or>(shifted));
}

/// For `E` of another width than the elements of `x`.
template <class E, size_t Axis, class T>
TILE2CU_FUNCTION auto repack(const T& x) {
  using S = shape_t<T>;
  using Word = std::conditional_t<(sizeof(E) > 4 || sizeof(element_t<T>) > 4), unsigned long long, unsigned>;
  constexpr size_t from = width_v<element_t<T>>, to = width_v<E>, length = length_v<S, Axis>;
  const auto words = detail::bits_of<Word>(x);
  if constexpr (from > to) {
    const auto shifts = detail::field_shifts<Word, from / to, to, Axis, S::rank()>();
    const auto pieces = detail::apply<operation::bit_and, Word>(
        detail::apply<operation::shift_right, Word>(detail::split_axis<Axis, length, 1>(words), shifts),
        static_cast<Word>((Word{1} << to) - 1));
    return detail::from_bits<E, typename with_length<S, Axis, length * from / to>::type>(pieces);
  } else {
    return detail::join_fields<E, Axis, from>(words);
  }
}

template <class T>
using read_only_t = std::conditional_t<std::is_class_v<T>, const T, T>;

template <class E>
struct subscript<tile<E, shape<>>> {
  template <class Index>
  TILE2CU_FUNCTION static E at(const tile<E, shape<>>& x, const Index& /*position*/) {
    static_assert(!std::is_same_v<Index, Index>, "a tile of rank 0 takes no subscript: cast it to its element type");
    return static_cast<E>(x);
  }
};

template <class E, size_t Length, size_t... Lengths>
struct subscript<tile<E, shape<Length, Lengths...>>> {
  using T = tile<E, shape<Length, Lengths...>>;
  using Slice = std::conditional_t<sizeof...(Lengths) == 0, E, tile<E, shape<Lengths...>>>;
  template <class Index>
  using result = read_only_t<std::conditional_t<is_tile_v<Index>, with_element_t<Index, E>, Slice>>;

  // Its type is deduced, so that an error names the program's line.
  template <operand Index>
  TILE2CU_FUNCTION static decltype(auto) at(const T& x, const Index& position) {
    static_assert(extended_v<Index>, "with --strict a tile takes no subscript: use ct::extract");
    static_assert(integral<element_t<Index>>, "a subscript must be an integer, or a tile of integers");
    static_assert(!is_tile_v<Index> || sizeof...(Lengths) == 0,
                  "only a tile of rank 1 takes a tile as its subscript: use tx::gather");
    return slice(x, position);
  }

  template <class Index>
  TILE2CU_FUNCTION static result<Index> slice(const T& x, const Index& position) {
    if constexpr (is_tile_v<Index>) {
      return detail::gather<with_element_t<Index, E>>(x, detail::cast<int>(position));
    } else {
      return detail::reshape<Slice>(
          tiles::extract<shape<1, Lengths...>>(x, static_cast<int>(position), static_cast<int>(0 * Lengths)...));
    }
  }
};

}  // namespace detail

/// `x` with one of its equal parts replaced. The indices count parts, as those of `extract` do.
/// \code auto patched = ct::insert(x, ct::zeros<ct::tile<float, ct::shape<2, 8>>>(), 1, 0); \endcode
template <tile_like T, tile_like Part, detail::index... Indices>
TILE2CU_FUNCTION auto insert(T x, Part part, Indices... indices) {
  using E = tile_element_t<T>;
  constexpr bool ranks_agree = tile_rank_v<Part> == tile_rank_v<T> && sizeof...(Indices) == tile_rank_v<T>;
  static_assert(ranks_agree, "insert needs a part of the tile's rank, and one index for each axis");
  static_assert(non_narrowing_scalar_convertible_to<tile_element_t<Part>, E>,
                "the part would be narrowed: convert it with ct::element_cast");
  if constexpr (!ranks_agree) {
    return x;
  } else if constexpr (sizeof...(Indices) == 0) {
    return detail::stretch<T>(part);
  } else if constexpr (!detail::divides_v<tile_shape_t<Part>, T>) {
    static_assert(!ranks_agree,
                  "each length of an inserted part must divide the tile's: tile2cu::with_window takes any part");
    return x;
  } else {
    return detail::insert(x, detail::cast<E>(part), detail::axes_of<tile_shape_t<T>>{}, indices...);
  }
}

/// The bits along `Axis` as elements of `E`, the least significant first. A `bool` is one bit, and an fp4 four.
/// \code
/// auto bytes = ct::repack<uint8_t, 1>(i);  // 4 x 32
/// \endcode
template <scalar E, integral auto Axis, tile_like T>
TILE2CU_FUNCTION auto repack(T x, integral_constant<Axis> = {}) {
  using To = std::remove_cv_t<E>;
  constexpr bool has_axis = detail::axis_of<Axis, tile_shape_t<T>>;
  constexpr size_t from = detail::width_v<tile_element_t<T>>, to = detail::width_v<To>;
  static_assert(has_axis, "repack needs a tile, and an axis that is at least 0 and below its rank");
  static_assert(!detail::one_of<To, __nv_tf32>, "repack cannot give tf32: repack to float, then ct::element_cast");
  if constexpr (!has_axis) {
    return x;
  } else if constexpr (from == to) {
    return tiles::element_bitcast<To>(x);
  } else if constexpr (detail::length_v<tile_shape_t<T>, Axis> * from % to != 0) {
    static_assert(!has_axis, "the bits along the axis of repack must fill whole elements: make that axis longer");
    return x;
  } else {
    return detail::repack<To, Axis>(x);
  }
}

}  // namespace cuda::tiles
