// Lengths and strides, each known at compile time or at run time, and the arithmetic of static shapes.
#pragma once

#include "tile2cu/language/constants.h"
#include "tile2cu/language/requirements.h"

namespace cuda::tiles {

enum : size_t { dynamic_extent = ~size_t{0} };
enum : size_t { dynamic_stride = ~size_t{0} };

namespace detail {

inline constexpr size_t dynamic = ~size_t{0};

/// What can stand for a length or a position. NVIDIA's compiler takes floating numbers too.
template <class T>
concept index = integral<T> || one_of<T, float, double> || is_constant_v<T> ||
                (std::is_enum_v<T> && std::is_convertible_v<T, long long>) ||
                (integral<typename T::element_type> && std::is_constructible_v<long long, T>);

template <class T>
inline constexpr size_t static_value_v = dynamic;
template <auto Value>
inline constexpr size_t static_value_v<integral_constant<Value>> = static_cast<size_t>(Value);

/// A length or a stride as it is held.
template <class I, class Given>
TILE2CU_FUNCTION constexpr I held_as(Given given) {
  if constexpr (integral<Given> && std::is_signed_v<Given> && !std::is_signed_v<I>) {
    detail::require_of_constant(given >= 0,
                                "a negative number does not fit unsigned extents or strides; for a negative stride, "
                                "write ct::strides<int, ct::dynamic_stride, ...>{...}");
  }
  if constexpr (integral<Given> && sizeof(Given) > sizeof(I)) {
    detail::require_that(given <= static_cast<Given>(highest_v<I>),
                         "a length or a stride is too large for its index type, which is uint32_t if it is deduced; "
                         "write ct::extents<long long, ct::dynamic_extent, ...>{...}");
  }
  return static_cast<I>(given);
}

/// Deduced strides have a sign if one of them may need it.
template <class... Given>
using stride_index_t =
    std::conditional_t<!extended_v<Given...> || !((integral<Given> && std::is_signed_v<Given>) || ...), std::uint32_t,
                       std::conditional_t<((is_constant_v<Given> || one_of<Given, int, short, signed char>) && ...) &&
                                              ((!is_constant_v<Given> || static_value_v<Given> >> 31 == 0) && ...),
                                          int, long long>>;

template <class I, size_t Count>
struct stored_values {
  I at[Count];
};
template <class I>
struct stored_values<I, 0> {};

/// One value for each axis. Only the dynamic ones take room.
template <class I, size_t... Values>
struct axis_values {
  static constexpr size_t rank = sizeof...(Values);
  static constexpr size_t rank_dynamic = (size_t{0} + ... + (Values == dynamic ? 1 : 0));

  template <class... Given>
  TILE2CU_FUNCTION static constexpr axis_values from(Given... given) {
    static_assert(((!is_constant_v<Given> || static_value_v<Given> >> 63 == 0) && ...),
                  "a constant length or stride must not be negative");
    if constexpr (rank_dynamic == 0) {
      (static_cast<void>(given), ...);
      return {};
    } else if constexpr (sizeof...(Given) == rank_dynamic) {
      return {{{detail::held_as<I>(given)...}}};
    } else {
      return keep_dynamic(std::make_index_sequence<rank_dynamic>{}, given...);
    }
  }

  template <size_t Axis>
  TILE2CU_FUNCTION constexpr I get() const {
    constexpr size_t value = detail::value_at<Values...>(Axis);
    if constexpr (value == dynamic) {
      constexpr size_t slot = dynamic_before(Axis);
      return stored.at[slot];
    } else {
      return static_cast<I>(value);
    }
  }

  template <size_t Axis = 0>
  TILE2CU_FUNCTION constexpr I at([[maybe_unused]] size_t axis) const {
    if constexpr (Axis + 1 >= rank) {
      return get<Axis>();
    } else {
      return axis == Axis ? get<Axis>() : at<Axis + 1>(axis);
    }
  }

  stored_values<I, rank_dynamic> stored;

 private:
  static consteval size_t dynamic_before(size_t axis) {
    size_t count = 0;
    for (size_t before = 0; before != axis; ++before) count += detail::value_at<Values...>(before) == dynamic ? 1 : 0;
    return count;
  }

  static consteval size_t axis_of(size_t slot) {
    size_t axis = 0;
    while (dynamic_before(axis + 1) <= slot) ++axis;
    return axis;
  }

  template <size_t... Slots, class... Given>
  TILE2CU_FUNCTION static constexpr axis_values keep_dynamic(std::index_sequence<Slots...> /*slots*/, Given... given) {
    return {{{detail::held_as<I>(detail::nth<axis_of(Slots)>(given...))...}}};
  }
};

/// Either the dynamic values or all of them.
template <class Values, size_t Count>
concept takes_count = Count > 0 && (Count == Values::rank_dynamic || Count == Values::rank);

}  // namespace detail

/// The lengths of an array. Each is a constant, or `dynamic_extent` and given at run time.
/// \code
/// ct::extents<int, ct::dynamic_extent, 64> lengths{n};
/// static_assert(ct::extents_like<decltype(lengths)>);
/// bool same = ct::extents_equal(lengths, ct::extents{100, 64});
/// \endcode
template <integral I, size_t... Lengths>
struct extents {
  using index_type = I;
  using rank_type = size_t;
  using values_type = detail::axis_values<I, Lengths...>;

  TILE2CU_FUNCTION constexpr extents() : values{} {}
  template <detail::index... Given>
    requires detail::takes_count<values_type, sizeof...(Given)>
  TILE2CU_FUNCTION constexpr extents(Given... lengths) : values(values_type::from(lengths...)) {}

  TILE2CU_FUNCTION static constexpr size_t rank() { return sizeof...(Lengths); }
  TILE2CU_FUNCTION static constexpr size_t rank_dynamic() { return values_type::rank_dynamic; }
  TILE2CU_FUNCTION static constexpr size_t static_extent(size_t axis) { return detail::value_at<Lengths...>(axis); }
  TILE2CU_FUNCTION constexpr I extent(size_t axis) const { return values.at(axis); }

  values_type values;
};

template <detail::index... Given>
extents(Given...) -> extents<std::uint32_t, detail::static_value_v<Given>...>;

#ifndef __clang__
// GCC deduces `shape{8_ic}` only from a guide whose parameters hold the lengths as they are.
template <size_t... Lengths>
  requires(sizeof...(Lengths) > 0)
extents(detail::as_length<Lengths>...) -> extents<std::uint32_t, Lengths...>;
#endif

/// The distances between neighbours along each axis, in elements.
/// \code
/// ct::strides<int, ct::dynamic_stride, 1> steps{n};
/// static_assert(ct::strides_like<decltype(steps)>);
/// bool same = ct::strides_equal(steps, steps);
/// \endcode
template <integral I, size_t... Steps>
struct strides {
  using index_type = I;
  using rank_type = size_t;
  using values_type = detail::axis_values<I, Steps...>;

  TILE2CU_FUNCTION constexpr strides() : values{} {}
  template <detail::index... Given>
    requires detail::takes_count<values_type, sizeof...(Given)>
  TILE2CU_FUNCTION constexpr strides(Given... steps) : values(values_type::from(steps...)) {}

  TILE2CU_FUNCTION static constexpr size_t rank() { return sizeof...(Steps); }
  TILE2CU_FUNCTION static constexpr size_t rank_dynamic() { return values_type::rank_dynamic; }
  TILE2CU_FUNCTION static constexpr size_t static_stride(size_t axis) { return detail::value_at<Steps...>(axis); }
  TILE2CU_FUNCTION constexpr I stride(size_t axis) const { return values.at(axis); }

  values_type values;
};

template <detail::index... Given>
strides(Given...) -> strides<detail::stride_index_t<Given...>, detail::static_value_v<Given>...>;

/// The lengths of a tile, all constants, and what can be asked of them.
/// \code
/// static_assert(ct::shape_like<ct::shape<4, 8>> && ct::shape_size_v<Shape> == 32);
/// static_assert(ct::same_shape<ct::shape_broadcast_t<ct::shape<4, 1>, ct::shape<8>>, Shape>);
/// static_assert(ct::shape_broadcast_compatible<ct::shape<4, 1>, ct::shape<8>>);
/// static_assert(ct::shape_broadcastable_to<ct::shape<8>, Shape>);
/// \endcode
template <size_t... Lengths>
using shape = extents<std::uint32_t, Lengths...>;

template <class X>
concept extents_like = requires(const X& x) {
  typename X::index_type;
  X::rank();
  X::static_extent(0);
  x.extent(0);
};

template <class X>
concept strides_like = requires(const X& x) {
  typename X::index_type;
  X::rank();
  X::static_stride(0);
  x.stride(0);
};

template <class X>
concept shape_like = extents_like<X> && X::rank_dynamic() == 0;

namespace detail {

inline constexpr size_t max_tile_size = size_t{1} << 24;

template <class S>
using axes_of = std::make_index_sequence<S::rank()>;

template <class S, size_t Axis>
inline constexpr size_t length_v = S::static_extent(Axis);

/// The product of the lengths from `First` on, which is the row-major stride of the axis before. It stops growing
/// once it is too large for a tile.
template <class S, size_t First = 0>
inline constexpr size_t size_v = [] {
  size_t size = 1;
  for (size_t axis = First; axis != S::rank() && size <= max_tile_size; ++axis) {
    size *= S::static_extent(axis) <= max_tile_size ? S::static_extent(axis) : max_tile_size + 1;
  }
  return size;
}();

/// The length that `S` brings to `Axis` when it is broadcast to `Rank` axes.
template <class S, size_t Rank, size_t Axis>
inline constexpr size_t aligned_length_v = Axis + S::rank() < Rank ? 1 : S::static_extent(Axis + S::rank() - Rank);

template <class A, class B, class Axes = std::make_index_sequence<(A::rank() > B::rank() ? A::rank() : B::rank())>>
struct broadcasting;

template <class A, class B, size_t... Axes>
struct broadcasting<A, B, std::index_sequence<Axes...>> {
  template <class S, size_t Axis>
  static constexpr size_t length = aligned_length_v<S, sizeof...(Axes), Axis>;

  static constexpr bool agree =
      ((length<A, Axes> == length<B, Axes> || length<A, Axes> == 1 || length<B, Axes> == 1) && ...);
  using type = shape<(length<A, Axes> == 1 ? length<B, Axes> : length<A, Axes>)...>;
};

/// `S` as a `shape`, whatever its index type.
template <class S>
using plain_shape_t = typename broadcasting<S, shape<>>::type;

template <class A, class B>
concept same_lengths = std::is_same_v<plain_shape_t<A>, plain_shape_t<B>>;

/// `S` with another length on one axis.
template <class S, size_t Axis, size_t Length, class Axes = axes_of<S>>
struct with_length;
template <class S, size_t Axis, size_t Length, size_t... Axes>
struct with_length<S, Axis, Length, std::index_sequence<Axes...>> {
  using type = shape<(Axes == Axis ? Length : length_v<S, Axes>)...>;
};

/// `Length` on one of `Rank` axes, and 1 on the others.
template <size_t Length, size_t Axis, size_t Rank, class Axes = std::make_index_sequence<Rank>>
struct line_shape;
template <size_t Length, size_t Axis, size_t Rank, size_t... Axes>
struct line_shape<Length, Axis, Rank, std::index_sequence<Axes...>> {
  using type = shape<(Axes == Axis ? Length : 1)...>;
};

template <auto Axis, class S>
concept axis_of = static_cast<size_t>(Axis) + 1 != 0 && static_cast<size_t>(Axis) + 1 <= S::rank();

template <class S>
inline constexpr bool is_extents_v = false;
template <class I, size_t... Lengths>
inline constexpr bool is_extents_v<extents<I, Lengths...>> = true;

/// The value on one axis of extents or strides, the library's or the program's own.
TILE2CU_CALLS_TILE_CODE
template <size_t Axis, class X>
TILE2CU_FUNCTION constexpr long long value_on(const X& x) {
  if constexpr (requires { typename X::values_type; }) {
    return static_cast<long long>(x.values.template get<Axis>());
  } else if constexpr (extents_like<X>) {
    return static_cast<long long>(x.extent(Axis));
  } else {
    return static_cast<long long>(x.stride(Axis));
  }
}

template <class X>
TILE2CU_FUNCTION constexpr size_t static_value_on(size_t axis) {
  if constexpr (extents_like<X>) {
    return X::static_extent(axis);
  } else {
    return X::static_stride(axis);
  }
}

template <size_t Axis = 0, class A, class B>
TILE2CU_FUNCTION constexpr bool values_equal([[maybe_unused]] const A& a, [[maybe_unused]] const B& b) {
  if constexpr (A::rank() != B::rank() || Axis == A::rank()) {
    return A::rank() == B::rank();
  } else {
    return detail::value_on<Axis>(a) == detail::value_on<Axis>(b) && detail::values_equal<Axis + 1>(a, b);
  }
}

}  // namespace detail

/// A length is a power of two exactly if the size is.
/// \code static_assert(ct::tile_shape<Shape>); \endcode
template <class S>
concept tile_shape =
    detail::is_extents_v<S> && shape_like<S> && detail::size_v<S> != 0 && detail::size_v<S> <= detail::max_tile_size &&
    (detail::extended_v<> || (detail::size_v<S> & (detail::size_v<S> - 1)) == 0);

template <class A, class B>
concept same_shape = shape_like<A> && shape_like<B> && detail::same_lengths<A, B>;
template <class A, class B>
concept shape_broadcast_compatible = shape_like<A> && shape_like<B> && detail::broadcasting<A, B>::agree;
template <class A, class B>
using shape_broadcast_t = typename detail::broadcasting<A, B>::type;
template <class From, class To>
concept shape_broadcastable_to =
    shape_broadcast_compatible<From, To> && detail::same_lengths<shape_broadcast_t<From, To>, To>;

template <shape_like S>
inline constexpr size_t shape_size_v = detail::size_v<S>;

template <extents_like A, extents_like B>
TILE2CU_FUNCTION constexpr bool extents_equal(const A& a, const B& b) {
  return detail::values_equal(a, b);
}

template <strides_like A, strides_like B>
TILE2CU_FUNCTION constexpr bool strides_equal(const A& a, const B& b) {
  return detail::values_equal(a, b);
}

template <class I, size_t... A, class J, size_t... B>
TILE2CU_FUNCTION constexpr bool operator==(const extents<I, A...>& a, const extents<J, B...>& b) {
  return detail::values_equal(a, b);
}

template <class I, size_t... A, class J, size_t... B>
TILE2CU_FUNCTION constexpr bool operator==(const strides<I, A...>& a, const strides<J, B...>& b) {
  return detail::values_equal(a, b);
}

}  // namespace cuda::tiles
