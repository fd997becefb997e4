// The tile type, and the concepts and traits of tiles and scalars together.
#pragma once

#include "tile2cu/language/extents.h"
#include "tile2cu/language/primitives.h"

namespace cuda::tiles {
namespace detail {

/// Gives the place after the last element.
template <class List, class E>
TILE2CU_FUNCTION constexpr E* copy_list(const List& list, E* place) {
  if constexpr (std::is_array_v<List>) {
    for (const auto& part : list) place = detail::copy_list(part, place);
    return place;
  } else {
    *place = static_cast<E>(list);
    return place + 1;
  }
}

template <class T>
struct subscript;

}  // namespace detail

/// An array of constant shape that is a value, held by all threads of the block together. Its operators work on each
/// element, and stretch axes of length 1.
/// \code
/// ct::tile<float, ct::shape<4, 8>> mixed = 0.25f * x + y / 2.0f;
/// auto is_inside = i >= 0 && i < n;
/// mixed -= ct::sum<1>(mixed);
/// \endcode
template <class E, class S>
struct TILE2CU_ANNOTATE("tile_type") tile final {
  static_assert(scalar<E> && std::is_same_v<E, std::remove_cv_t<E>>,
                "a tile's element must be an integer, a floating type or a pointer to one, without const or volatile; "
                "for complex numbers include <tile2cu/complex.h>");
  static_assert(detail::is_extents_v<S> && shape_like<S>, "a tile's shape must be a ct::shape of constant lengths");
  static_assert(detail::size_v<S> != 0, "every length of a tile must be positive");
  static_assert(detail::size_v<S> <= detail::max_tile_size, "a tile has at most 2^24 elements: use smaller tiles");
  static_assert(detail::extended_v<> || (detail::size_v<S> & (detail::size_v<S> - 1)) == 0,
                "with --strict every length of a tile must be a power of two");

  using element_type = E;
  using shape_type = S;
  using rank_type = size_t;

  tile() = default;

  template <scalar_convertible_to<E> From>
  TILE2CU_FUNCTION explicit(!non_narrowing_scalar_convertible_to<From, E>) tile(const tile<From, S>& other)
      : tile(detail::convert<tile>(other)) {}

  template <scalar_convertible_to<E> From>
    requires(S::rank() == 0)
  TILE2CU_FUNCTION explicit(!non_narrowing_scalar_convertible_to<From, E>) tile(From value)
      : tile(detail::reshape<tile>(detail::convert<E>(value))) {}

  // From constants.
  template <numeric_scalar From, size_t A>
    requires(S::rank() > 0)
  TILE2CU_FUNCTION consteval tile(const From (&list)[A]) : tile(list, shape<A>{}) {}
  template <numeric_scalar From, size_t A, size_t B>
    requires(S::rank() > 0)
  TILE2CU_FUNCTION consteval tile(const From (&list)[A][B]) : tile(list, shape<A, B>{}) {}
  template <numeric_scalar From, size_t A, size_t B, size_t C>
    requires(S::rank() > 0)
  TILE2CU_FUNCTION consteval tile(const From (&list)[A][B][C]) : tile(list, shape<A, B, C>{}) {}
  template <numeric_scalar From, size_t A, size_t B, size_t C, size_t D>
    requires(S::rank() > 0)
  TILE2CU_FUNCTION consteval tile(const From (&list)[A][B][C][D]) : tile(list, shape<A, B, C, D>{}) {}
  template <numeric_scalar From, size_t A, size_t B, size_t C, size_t D, size_t F>
    requires(S::rank() > 0)
  TILE2CU_FUNCTION consteval tile(const From (&list)[A][B][C][D][F]) : tile(list, shape<A, B, C, D, F>{}) {}

  template <class To>
    requires(detail::size_v<S> == 1 && scalar_convertible_to<E, To>)
  TILE2CU_FUNCTION explicit operator To() const {
    return detail::convert<To>(detail::reshape<E>(*this));
  }

  /// The slice at a position along the first axis; of a line, its elements at one or many. It is a const copy, so that
  /// an assignment to it is an error.
  template <class Index>
  TILE2CU_FUNCTION decltype(auto) operator[](const Index& index) const {
    return detail::subscript<tile>::at(*this, index);
  }

  /// Row-major. Only the reference bodies of the primitives use it.
  E reference_elements[tile_shape<S> ? detail::size_v<S> : 1];

 private:
  template <class List, size_t... Lengths>
  TILE2CU_FUNCTION consteval tile(const List& list, shape<Lengths...> /*lengths*/) : reference_elements{} {
    constexpr bool fits = detail::same_lengths<S, shape<Lengths...>>;
    static_assert(fits, "the list must have the tile's shape: give each axis its own braces, and every element");
    if constexpr (fits) detail::copy_list(list, reference_elements + 0);
  }
};

template <scalar E>
tile(E) -> tile<E, shape<>>;
template <numeric_scalar E, size_t A>
tile(const E (&)[A]) -> tile<E, shape<A>>;
template <numeric_scalar E, size_t A, size_t B>
tile(const E (&)[A][B]) -> tile<E, shape<A, B>>;
template <numeric_scalar E, size_t A, size_t B, size_t C>
tile(const E (&)[A][B][C]) -> tile<E, shape<A, B, C>>;
template <numeric_scalar E, size_t A, size_t B, size_t C, size_t D>
tile(const E (&)[A][B][C][D]) -> tile<E, shape<A, B, C, D>>;
template <numeric_scalar E, size_t A, size_t B, size_t C, size_t D, size_t F>
tile(const E (&)[A][B][C][D][F]) -> tile<E, shape<A, B, C, D, F>>;

namespace detail {

template <class T>
struct traits {};

template <scalar T>
struct traits<T> {
  using element = T;
  using shape = tiles::shape<>;
  template <class E>
  using with_element = E;
};

template <class T>
struct traits<T* __restrict__> : traits<T*> {};

template <class Element, class S>
struct traits<tile<Element, S>> {
  using element = Element;
  using shape = S;
  template <class E>
  using with_element = tile<E, S>;
};

/// Constants and plain enumerators count as the integers they stand for.
template <auto Value>
struct traits<integral_constant<Value>> : traits<decltype(Value)> {};

template <class T>
  requires(std::is_enum_v<T> && std::is_convertible_v<T, long long>)
struct traits<T> : traits<decltype(+T{})> {};

template <class T>
inline constexpr bool is_tile_v = false;
template <class E, class S>
inline constexpr bool is_tile_v<tile<E, S>> = true;

/// What the library's functions take. They check the rest themselves, so that a misuse gets one clear message.
template <class T>
concept operand = requires { typename traits<T>::element; };

template <class T>
using element_t = typename traits<T>::element;
template <class T>
using shape_t = typename traits<T>::shape;
template <class T, class E>
using with_element_t = typename traits<T>::template with_element<E>;

}  // namespace detail

/// What can be asked of a tile's type. A scalar counts as a tile without axes.
/// \code
/// static_assert(ct::tile_like<Floats> && ct::tile_size_v<Floats> == 32 && ct::tile_rank_v<float> == 0);
/// ct::tile<ct::tile_element_t<Floats>, ct::tile_shape_t<Floats>> same = x;
/// ct::tile_with_element_t<Floats, bool> signs = x < 0.0f;
/// static_assert(ct::integral_tile<Ints> && ct::arithmetic_tile<Ints> && ct::numeric_tile<Ints>);
/// static_assert(ct::floating_point_tile<Floats> && ct::basic_floating_point_tile<Floats>);
/// static_assert(!ct::restricted_floating_point_tile<Floats> && ct::pointer_tile<decltype(pointers)>);
/// static_assert(ct::tile_convertible_to<Floats, Ints> && !ct::non_narrowing_tile_convertible_to<Floats, Ints>);
/// static_assert(ct::bool_tile_convertible<Ints> && ct::broadcastable_to<float, Shape>);
/// static_assert(ct::broadcast_compatible<Floats, float>);
/// \endcode
template <class T>
concept tile_like = scalar<T> || detail::is_tile_v<std::remove_cv_t<T>>;

template <tile_like T>
using tile_element_t = detail::element_t<std::remove_cv_t<T>>;
template <tile_like T>
using tile_shape_t = detail::shape_t<std::remove_cv_t<T>>;
template <tile_like T, scalar E>
using tile_with_element_t = detail::with_element_t<std::remove_cv_t<T>, E>;
template <tile_like T>
inline constexpr size_t tile_size_v = detail::size_v<tile_shape_t<T>>;
template <tile_like T>
inline constexpr size_t tile_rank_v = tile_shape_t<T>::rank();

template <class T>
concept integral_tile = tile_like<T> && integral<tile_element_t<T>>;
template <class T>
concept basic_floating_point_tile = tile_like<T> && basic_floating_point_scalar<tile_element_t<T>>;
template <class T>
concept restricted_floating_point_tile = tile_like<T> && restricted_floating_point_scalar<tile_element_t<T>>;
template <class T>
concept floating_point_tile = tile_like<T> && floating_point_scalar<tile_element_t<T>>;
template <class T>
concept arithmetic_tile = tile_like<T> && arithmetic_scalar<tile_element_t<T>>;
template <class T>
concept numeric_tile = tile_like<T> && numeric_scalar<tile_element_t<T>>;
template <class T>
concept pointer_tile = tile_like<T> && pointer_scalar<tile_element_t<T>>;

template <class From, class To>
concept tile_convertible_to =
    tile_like<From> && tile_like<To> && detail::same_lengths<tile_shape_t<From>, tile_shape_t<To>> &&
    scalar_convertible_to<tile_element_t<From>, tile_element_t<To>>;
template <class From, class To>
concept non_narrowing_tile_convertible_to =
    tile_convertible_to<From, To> && non_narrowing_scalar_convertible_to<tile_element_t<From>, tile_element_t<To>>;

template <class T>
concept bool_tile_convertible = tile_like<T> && scalar_convertible_to<tile_element_t<T>, bool>;

template <class T, class S>
concept broadcastable_to = tile_like<T> && shape_broadcastable_to<tile_shape_t<T>, S>;
template <class A, class B>
concept broadcast_compatible =
    tile_like<A> && tile_like<B> && shape_broadcast_compatible<tile_shape_t<A>, tile_shape_t<B>>;

}  // namespace cuda::tiles
