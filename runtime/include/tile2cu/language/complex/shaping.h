// Making complex tiles, and the functions that treat both parts alike.
#pragma once

#include "tile2cu/language/complex/tile.h"
#include "tile2cu/language/extensions/windows.h"
#include "tile2cu/language/parts.h"

namespace cuda::tiles {

template <detail::complex_tile T>
TILE2CU_FUNCTION std::remove_cv_t<T> full(typename T::element_type value) {
  return {tiles::full<typename T::part_type>(value.real()), tiles::full<typename T::part_type>(value.imag())};
}

template <detail::complex_tile T>
TILE2CU_FUNCTION std::remove_cv_t<T> zeros() {
  return tiles::zeros<typename T::part_type>();
}

template <detail::complex_tile T>
TILE2CU_FUNCTION std::remove_cv_t<T> ones() {
  return tiles::ones<typename T::part_type>();
}

template <class E, class From, class S>
  requires(detail::is_complex_v<E> || detail::is_complex_v<From>)
TILE2CU_FUNCTION auto element_cast(tile<From, S> x) {
  static_assert(detail::is_complex_v<E>, "a complex tile does not convert to a real one: take its real() or ct::abs");
  return tile<std::conditional_t<detail::is_complex_v<E>, E, From>, S>(x);
}

// Each overload passes on whatever follows the tile.
#define TILE2CU_ON_BOTH_PARTS(function) \
  ::cuda::tiles::detail::complex_of(function(z.real(), rest...), function(z.imag(), rest...))

template <detail::complex_tile T, class... Rest>
TILE2CU_FUNCTION auto transpose(T z, Rest... rest) {
  return TILE2CU_ON_BOTH_PARTS(tiles::transpose);
}

#define TILE2CU_WITH_TYPE_ARGUMENT(name)                           \
  template <class... Given, detail::complex_tile T, class... Rest> \
  TILE2CU_FUNCTION auto name(T z, Rest... rest) {                  \
    return TILE2CU_ON_BOTH_PARTS(tiles::name<Given...>);           \
  }

TILE2CU_WITH_TYPE_ARGUMENT(reshape)
TILE2CU_WITH_TYPE_ARGUMENT(broadcast)
TILE2CU_WITH_TYPE_ARGUMENT(permute)
TILE2CU_WITH_TYPE_ARGUMENT(extract)

#undef TILE2CU_WITH_TYPE_ARGUMENT

template <auto... Given, detail::complex_tile T, class... Rest>
TILE2CU_FUNCTION auto sum(T z, Rest... rest) {
  if constexpr (sizeof...(Given) + sizeof...(Rest) == 0) {
    return typename T::element_type(tiles::sum(z.real()), tiles::sum(z.imag()));
  } else {
    return TILE2CU_ON_BOTH_PARTS(tiles::sum<Given...>);
  }
}

template <auto... Given, detail::complex_tile T, class... Rest>
TILE2CU_FUNCTION auto partial_sum(T z, Rest... rest) {
  return TILE2CU_ON_BOTH_PARTS(tiles::partial_sum<Given...>);
}

template <auto... Given, detail::complex_tile A, detail::complex_tile B, class... Rest>
TILE2CU_FUNCTION auto cat(A a, B b, Rest... rest) {
  return detail::complex_of(tiles::cat<Given...>(a.real(), b.real(), rest...),
                            tiles::cat<Given...>(a.imag(), b.imag(), rest...));
}

template <detail::complex_tile T, detail::complex_tile Part, detail::index... Indices>
TILE2CU_FUNCTION T insert(T z, Part part, Indices... indices) {
  return {tiles::insert(z.real(), part.real(), indices...), tiles::insert(z.imag(), part.imag(), indices...)};
}

template <detail::operand Condition, detail::any_operand L, detail::any_operand R>
  requires(detail::complex_operand<L> || detail::complex_operand<R>)
TILE2CU_FUNCTION auto select(Condition condition, L if_true, R if_false) {
  return detail::complex_of(tiles::select(condition, detail::real_of(if_true), detail::real_of(if_false)),
                            tiles::select(condition, detail::imag_of(if_true), detail::imag_of(if_false)));
}

}  // namespace cuda::tiles

namespace tile2cu {

template <class... Given, language::complex_tile T, class... Rest>
TILE2CU_FUNCTION auto window(T z, Rest... rest) {
  return TILE2CU_ON_BOTH_PARTS(tile2cu::window<Given...>);
}

template <language::complex_tile T, class... Rest>
TILE2CU_FUNCTION auto gather(T z, Rest... rest) {
  return TILE2CU_ON_BOTH_PARTS(tile2cu::gather);
}

}  // namespace tile2cu

#undef TILE2CU_ON_BOTH_PARTS
