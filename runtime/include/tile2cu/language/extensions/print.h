// Printing a tile, for debugging.
#pragma once

#include <cstdio>

#include "tile2cu/language/extensions/names.h"
#include "tile2cu/language/range.h"
#include "tile2cu/language/shaping.h"

namespace cuda::tiles::detail {

template <class E>
TILE2CU_FUNCTION void print_element(E value) {
  if constexpr (pointer_scalar<E>) {
    printf(" 0x%llx", detail::address_of(value));
  } else if constexpr (floating_point_scalar<E>) {
    printf(" %g", detail::cast<double>(value));
  } else if constexpr (std::is_signed_v<E>) {
    printf(" %lld", detail::cast<long long>(value));
  } else {
    printf(" %llu", detail::cast<unsigned long long>(value));
  }
}

}  // namespace cuda::tiles::detail

namespace tile2cu {

/// Prints the label and the elements in row-major order. From rank 2 on, each row has a line of its own.
/// \code tx::print("x", x); \endcode
template <ct::tile_like T>
TILE2CU_FUNCTION void print(const char* label, T x) {
  using E = ct::tile_element_t<T>;
  constexpr size_t rank = ct::tile_rank_v<T>;
  constexpr int columns = rank == 0 ? 1 : static_cast<int>(language::length_v<ct::tile_shape_t<T>, rank - 1>);
  constexpr int rows = static_cast<int>(ct::tile_size_v<T>) / columns;
  const auto matrix = ct::reshape<ct::shape<rows, columns>>(x);
  printf("%s:", label);
  for (const int row : ct::irange(0, rows)) {
    if constexpr (rank > 1) printf("\n");
    for (const int column : ct::irange(0, columns)) {
      language::print_element(
          language::reshape<E>(language::window<ct::tile<E, ct::shape<1, 1>>, 1, 1>(matrix, row, column)));
    }
  }
  printf("\n");
}

}  // namespace tile2cu
