// The meaning of the primitives that make and rearrange tiles.
#pragma once

#include "tile2cu/language/reference/elements.h"

namespace cuda::tiles::detail {
namespace reference {

template <class S, size_t Axis>
TILE2CU_SCALAR size_t checked_offset(long long coordinate) {
  if (static_cast<size_t>(coordinate) >= length_v<S, Axis>)
    reference::fail("a window, extract or gather reaches outside its tile");
  return static_cast<size_t>(coordinate) * size_v<S, Axis + 1>;
}

template <class S, size_t... Axes, class... Coordinates>
TILE2CU_SCALAR size_t position_of(std::index_sequence<Axes...> /*axes*/, Coordinates... coordinates) {
  return (size_t{0} + ... + reference::checked_offset<S, Axes>(static_cast<long long>(coordinates)));
}

template <class From, class To, int... Order, size_t... Axes>
TILE2CU_SCALAR size_t permuted_position(size_t position, std::index_sequence<Axes...> /*axes*/) {
  return (size_t{0} + ... + (reference::coordinate<To, Axes>(position) * size_v<From, Order + 1>));
}

template <class From, class To, size_t... Steps, size_t... Axes, class... Offsets>
TILE2CU_SCALAR size_t window_position([[maybe_unused]] size_t position, std::index_sequence<Axes...> axes,
                                      Offsets... offsets) {
  return reference::position_of<From>(
      axes, offsets + static_cast<long long>(reference::coordinate<To, Axes>(position) * Steps)...);
}

}  // namespace reference

template <class R>
TILE2CU_FUNCTION R iota() {
  R result;
  for (size_t i = 0; i < reference::count_v<R>; ++i) reference::at(result, i) = static_cast<element_t<R>>(i);
  return result;
}

template <class R, class T>
TILE2CU_FUNCTION R broadcast(const T& x) {
  R result;
  for (size_t i = 0; i < reference::count_v<R>; ++i) reference::at(result, i) = reference::stretched_at<R>(x, i);
  return result;
}

template <class R, class T>
TILE2CU_FUNCTION R reshape(const T& x) {
  R result;
  for (size_t i = 0; i < reference::count_v<R>; ++i) reference::at(result, i) = reference::at(x, i);
  return result;
}

template <class R, int... Order, class T>
TILE2CU_FUNCTION R permute(const T& x) {
  R result;
  for (size_t i = 0; i < reference::count_v<R>; ++i) {
    reference::at(result, i) =
        reference::at(x, reference::permuted_position<shape_t<T>, shape_t<R>, Order...>(i, axes_of<shape_t<R>>{}));
  }
  return result;
}

template <class R, int Axis, class A, class B>
TILE2CU_FUNCTION R concatenate(const A& a, const B& b) {
  constexpr size_t first = size_v<shape_t<A>, Axis>;
  constexpr size_t second = size_v<shape_t<B>, Axis>;
  R result;
  for (size_t i = 0; i < reference::count_v<R>; ++i) {
    const size_t outer = i / (first + second);
    const size_t inner = i % (first + second);
    reference::at(result, i) =
        inner < first ? reference::at(a, outer * first + inner) : reference::at(b, outer * second + inner - first);
  }
  return result;
}

template <class R, size_t... Steps, class T, class... Offsets>
TILE2CU_FUNCTION R window(const T& x, Offsets... offsets) {
  R result;
  for (size_t i = 0; i < reference::count_v<R>; ++i) {
    reference::at(result, i) = reference::at(
        x, reference::window_position<shape_t<T>, shape_t<R>, Steps...>(i, axes_of<shape_t<R>>{}, offsets...));
  }
  return result;
}

template <class R, class T, class... Positions>
TILE2CU_FUNCTION R gather(const T& x, const Positions&... positions) {
  R result;
  for (size_t i = 0; i < reference::count_v<R>; ++i) {
    reference::at(result, i) = reference::at(
        x, reference::position_of<shape_t<T>>(axes_of<shape_t<T>>{}, reference::stretched_at<R>(positions, i)...));
  }
  return result;
}

}  // namespace cuda::tiles::detail
