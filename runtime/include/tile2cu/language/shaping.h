// Making tiles, converting their elements and rearranging them.
#pragma once

#include "tile2cu/language/operands.h"

namespace cuda::tiles {

/// A tile with one value in all elements.
/// \code auto peaks = ct::full<Floats>(-INFINITY); \endcode
template <tile_like T>
TILE2CU_FUNCTION std::remove_cv_t<T> full(tile_element_t<T> value) {
  return detail::stretch<std::remove_cv_t<T>>(value);
}

/// A tile of zeros, or of ones.
/// \code auto sums = ct::zeros<Floats>(), products = ct::ones<Floats>(); \endcode
template <tile_like T>
TILE2CU_FUNCTION std::remove_cv_t<T> zeros() {
  static_assert(numeric_tile<T>, "zeros needs numeric elements: use ct::full for pointers");
  static_assert(!detail::one_of<tile_element_t<T>, __nv_fp8_e8m0>,
                "__nv_fp8_e8m0 has no zero: use ct::ones or ct::full");
  return detail::stretch<std::remove_cv_t<T>>(0);
}

template <tile_like T>
TILE2CU_FUNCTION std::remove_cv_t<T> ones() {
  static_assert(numeric_tile<T>, "ones needs numeric elements");
  return detail::stretch<std::remove_cv_t<T>>(1);
}

/// The tile 0, 1, 2 and so on, in row-major order.
/// \code auto positions = ct::iota<Ints>(); \endcode
template <tile_like T>
TILE2CU_FUNCTION std::remove_cv_t<T> iota() {
  static_assert(integral_tile<T>, "iota needs integer elements: make an int tile, then ct::element_cast it");
  if constexpr (integral_tile<T>) {
    static_assert(tile_size_v<T> <= 1ULL + detail::highest_v<tile_element_t<T>> || sizeof(tile_element_t<T>) == 8,
                  "the last value of this iota does not fit its element type: use a wider one");
  }
  if constexpr (tile_size_v<T> == 1) {
    return tiles::zeros<T>();
  } else {
    return detail::iota<std::remove_cv_t<T>>();
  }
}

/// Converts each element.
/// \code auto halves = ct::element_cast<__half>(x); \endcode
template <scalar E, detail::operand T>
TILE2CU_FUNCTION auto element_cast(T x) {
  static_assert(scalar_convertible_to<detail::element_t<T>, E>,
                "these element types do not convert: use ct::element_bitcast to reinterpret a pointer");
  return detail::cast<std::remove_cv_t<E>>(x);
}

/// The same bits as another type of the same size.
/// \code auto bits = ct::element_bitcast<unsigned>(x); \endcode
template <scalar E, tile_like T>
TILE2CU_FUNCTION auto element_bitcast(T x) {
  using From = detail::element_t<T>;
  using To = std::remove_cv_t<E>;
  static_assert(sizeof(To) == sizeof(From), "element_bitcast needs element types of one size");
  static_assert((detail::width_v<To> == 4) == (detail::width_v<From> == 4),
                "an fp4 element has 4 bits, and no other type does: use ct::repack");
  // A bool is a byte that holds 0 or 1.
  if constexpr (std::is_same_v<From, bool>) {
    return tiles::element_bitcast<To>(detail::cast<unsigned char>(x));
  } else if constexpr (std::is_same_v<To, bool>) {
    return detail::cast<bool>(tiles::element_bitcast<unsigned char>(x));
  } else {
    return detail::bitcast<detail::with_element_t<T, To>>(x);
  }
}

/// The same elements, in row-major order, in another shape.
/// \code auto line = ct::reshape<ct::shape<32>>(x); \endcode
template <shape_like S, tile_like T>
TILE2CU_FUNCTION auto reshape(T x, S = {}) {
  static_assert(
      detail::size_v<S> == tile_size_v<T>,
      "reshape must keep the number of elements: use ct::broadcast to repeat them or ct::extract to take some");
  return detail::reshape<tile<detail::element_t<T>, detail::plain_shape_t<S>>>(x);
}

/// Repeats the axes of length 1, and adds leading ones.
/// \code auto means = ct::broadcast<Shape>(ct::sum<1>(x)); \endcode
template <shape_like S, tile_like T>
TILE2CU_FUNCTION auto broadcast(T x, S = {}) {
  static_assert(broadcastable_to<T, S>,
                "the tile does not broadcast to this shape: counted from the last axis, each of its lengths must be "
                "equal or 1; ct::reshape it first");
  return detail::stretch<tile<detail::element_t<T>, detail::plain_shape_t<S>>>(x);
}

namespace detail {

template <size_t Rank, size_t... Axes>
inline constexpr bool is_permutation_v =
    sizeof...(Axes) == Rank && (0ULL | ... | (1ULL << (Axes % 64))) + 1 == 1ULL << Rank;

template <size_t... Axes>
TILE2CU_FUNCTION constexpr dimension_map<(Axes > 1 ? Axes : 1 - Axes)...> first_two_swapped(
    std::index_sequence<Axes...> /*axes*/) {
  return {};
}

template <class T, size_t... Axes>
TILE2CU_FUNCTION auto permuted(const T& x, dimension_map<Axes...> /*order*/) {
  constexpr bool valid = is_permutation_v<tile_rank_v<T>, Axes...>;
  static_assert(valid, "a dimension_map must name each axis of the tile once");
  if constexpr (!valid || sizeof...(Axes) < 2) {
    return x;
  } else {
    return detail::permute<tile<element_t<T>, shape<length_v<shape_t<T>, Axes>...>>, static_cast<int>(Axes)...>(x);
  }
}

template <class S, class T, class Axes = axes_of<S>>
inline constexpr bool divides_v = false;
template <class S, class T, size_t... Axes>
inline constexpr bool divides_v<S, T, std::index_sequence<Axes...>> =
    ((length_v<shape_t<T>, Axes> % length_v<S, Axes> == 0) && ...);

template <class>
inline constexpr size_t unit_step_v = 1;

template <class S, class T, size_t... Axes, class... Indices>
TILE2CU_FUNCTION auto extract(const T& x, std::index_sequence<Axes...> /*axes*/, Indices... indices) {
  static_assert(divides_v<S, T>,
                "each length of an extracted tile must divide the source's: tile2cu::window takes any part");
  return detail::window<tile<element_t<T>, plain_shape_t<S>>, unit_step_v<Indices>...>(
      x, static_cast<int>(indices) * static_cast<int>(length_v<S, Axes>)...);
}

/// 0, 1, 2... along one of `Rank` axes.
template <class E, size_t Length, size_t Axis, size_t Rank>
TILE2CU_FUNCTION auto line() {
  return tiles::iota<tile<E, typename line_shape<Length, Axis, Rank>::type>>();
}

}  // namespace detail

/// Reorders the axes. `transpose` swaps the first two.
/// \code auto turned = ct::transpose(x), same = ct::permute<ct::dimension_map<1, 0>>(x); \endcode
template <class Order, tile_like T>
TILE2CU_FUNCTION auto permute(T x, Order order = {}) {
  return detail::permuted(x, order);
}

template <tile_like T>
TILE2CU_FUNCTION auto transpose(T x) {
  if constexpr (tile_rank_v<T> < 2) {
    return x;
  } else {
    return tiles::permute(x, detail::first_two_swapped(detail::axes_of<detail::shape_t<T>>{}));
  }
}

/// Joins two tiles along an axis.
/// \code
/// auto wide = ct::cat<1>(x, y);  // 4 x 16
/// \endcode
template <integral auto Axis, tile_like A, tile_like B>
TILE2CU_FUNCTION auto cat(A a, B b, integral_constant<Axis> = {}) {
  using First = detail::shape_t<A>;
  using Second = detail::shape_t<B>;
  constexpr size_t length = detail::length_v<First, Axis> + detail::length_v<Second, Axis>;
  using S = typename detail::with_length<First, Axis, length>::type;
  static_assert(detail::axis_of<Axis, First>, "the axis of cat must be below the tiles' rank");
  static_assert(std::is_same_v<detail::element_t<A>, detail::element_t<B>>,
                "cat needs one element type: use ct::element_cast");
  static_assert(std::is_same_v<S, typename detail::with_length<Second, Axis, length>::type>,
                "cat needs equal ranks, and equal lengths on every other axis");
  return detail::concatenate<tile<detail::element_t<A>, S>, static_cast<int>(Axis)>(a, b);
}

/// One of a tile's equal parts. The indices count parts.
/// \code auto right_half = ct::extract(x, ct::shape<4, 4>{}, 0, 1); \endcode
template <shape_like S, tile_like T, detail::index... Indices>
TILE2CU_FUNCTION auto extract(T x, S /*shape*/, Indices... indices) {
  constexpr bool ranks_agree = S::rank() == tile_rank_v<T> && sizeof...(Indices) == S::rank();
  static_assert(ranks_agree, "extract needs a shape of the tile's rank, and one index for each axis");
  if constexpr (ranks_agree && S::rank() > 0) {
    return detail::extract<S>(x, detail::axes_of<S>{}, indices...);
  } else {
    return detail::stretch<tile<detail::element_t<T>, detail::plain_shape_t<S>>>(x);
  }
}

template <shape_like S, tile_like T, detail::index... Indices>
TILE2CU_FUNCTION auto extract(T x, Indices... indices) {
  return tiles::extract(x, S{}, indices...);
}

/// What the functions that rearrange tiles accept and give.
/// \code
/// ct::tile_transpose_t<Floats> turned = ct::transpose(x);
/// ct::tile_permutation_t<Floats, ct::dimension_map<1, 0>> same = turned;
/// static_assert(ct::concatenation_compatible<Floats, Floats, 0> && ct::extractable_from<ct::shape<2, 4>, Floats>);
/// ct::concatenation_t<Floats, Floats, 0> tall = ct::cat<0>(x, y);
/// \endcode
template <tile_like T, class Order>
using tile_permutation_t = decltype(tiles::permute<Order>(T{}));
template <tile_like T>
using tile_transpose_t = decltype(tiles::transpose(T{}));

template <class A, class B, size_t Axis>
concept concatenation_compatible = tile_like<A> && tile_like<B> && detail::axis_of<Axis, tile_shape_t<A>> &&
                                   std::is_same_v<tile_element_t<A>, tile_element_t<B>> &&
                                   std::is_same_v<typename detail::with_length<tile_shape_t<A>, Axis, 1>::type,
                                                  typename detail::with_length<tile_shape_t<B>, Axis, 1>::type>;
template <tile_like A, tile_like B, size_t Axis>
using concatenation_t = decltype(tiles::cat<Axis>(A{}, B{}));

template <class S, class T>
concept extractable_from =
    tile_shape<S> && tile_like<T> && S::rank() == tile_rank_v<T> && detail::divides_v<S, std::remove_cv_t<T>>;

}  // namespace cuda::tiles
