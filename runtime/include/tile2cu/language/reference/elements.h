// How the reference bodies reach the elements of a tile-like.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "tile2cu/language/tile.h"
#include "tile2cu/scalar.h"

namespace cuda::tiles::detail::reference {

namespace runtime = ::tile2cu::runtime;

template <class T>
inline constexpr size_t count_v = size_v<shape_t<T>>;

/// The element at a row-major position.
template <class T>
TILE2CU_SCALAR auto& at(T& x, [[maybe_unused]] size_t position) {
  if constexpr (is_tile_v<std::remove_const_t<T>>) {
    return x.reference_elements[position];
  } else {
    return x;
  }
}

template <class S, size_t Axis>
TILE2CU_SCALAR size_t coordinate(size_t position) {
  return position / size_v<S, Axis + 1> % length_v<S, Axis>;
}

template <class From, class To, size_t... Axes>
TILE2CU_SCALAR size_t source_position([[maybe_unused]] size_t position, std::index_sequence<Axes...> /*axes*/) {
  return (size_t{0} + ... +
          (length_v<From, Axes> == 1
               ? 0
               : reference::coordinate<To, Axes + To::rank() - From::rank()>(position) * size_v<From, Axes + 1>));
}

/// The element that `x` has at `position` once it is broadcast to the shape of `R`.
template <class R, class T>
TILE2CU_SCALAR element_t<T> stretched_at(const T& x, size_t position) {
  if constexpr (count_v<T> == count_v<R>) {
    return reference::at(x, position);
  } else {
    return reference::at(x, reference::source_position<shape_t<T>, shape_t<R>>(position, axes_of<shape_t<T>>{}));
  }
}

/// Wraps, because a pointer that is masked off may lead anywhere.
template <class E>
TILE2CU_SCALAR E* moved(E* pointer, long long elements) {
  return runtime::bit_cast<E*>(runtime::bit_cast<std::uintptr_t>(pointer) +
                               static_cast<std::uintptr_t>(elements) * sizeof(E));
}

[[noreturn]] TILE2CU_FUNCTION inline void fail(const char* message) {
#if TILE2CU_SCALAR_PTX
  printf("tile2cu: error: %s\n", message);
  __trap();
  __builtin_unreachable();
#else
  std::fprintf(stderr, "tile2cu: error: %s\n", message);
  std::abort();
#endif
}

}  // namespace cuda::tiles::detail::reference
