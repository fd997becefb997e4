// Cholesky's factorisation and substitution, in the language itself. Both go column by column. Where a thread
// holds a row, nvcc knows which columns are done, and drops their updates.
#pragma once

#include "tile2cu/tile.h"

namespace cuda::tiles::detail {

/// Calls `step` with 0 to `Count - 1`. Unrolled, its positions are constants, which is worth the code in a short loop.
TILE2CU_CALLS_TILE_CODE
template <size_t Count, class Step>
TILE2CU_FUNCTION void for_each_column(Step& step) {
  if constexpr (Count <= warp_size) {
#ifdef __TILE2CU_PARSING__
#pragma unroll
#endif
    for (int j = 0; j < static_cast<int>(Count); ++j) step(j);
  } else {
    for (int j = 0; j < static_cast<int>(Count); ++j) step(j);
  }
}

template <class T>
struct matrices_of {
  using S = shape_t<T>;
  static constexpr bool are_real = S::rank() >= 2 && one_of<element_t<T>, float, double>;
  static_assert(are_real, "a solver needs float or double tiles whose last two axes are the rows and the columns");
  static constexpr size_t rows = length_v < S, are_real ? S::rank() - 2 : 0 > ;
  static constexpr size_t columns = length_v < S, are_real ? S::rank() - 1 : 0 > ;
  static constexpr size_t count = size_v<S> / rows / columns;

  /// With one axis for the batch.
  using type = tile<element_t<T>, shape<count, rows, columns>>;
};

/// In place. What it makes of the upper triangle never reaches the lower one.
template <class E, size_t Count, size_t N>
struct cholesky_step {
  tile<E, shape<Count, N, N>> matrix;

  TILE2CU_FUNCTION void operator()(int j) {
    const auto columns = detail::line<int, N, 2, 3>();
    const auto column = tiles::extract<shape<Count, N, 1>>(matrix, 0, 0, j);
    const auto scaled = column * tiles::rsqrt(tiles::extract<shape<Count, 1, 1>>(column, 0, j, 0));
    const auto updated = tiles::fma(-scaled, tiles::reshape<shape<Count, 1, N>>(scaled), matrix);
    matrix = tiles::select(columns > j, updated, tiles::select(columns == j, scaled, matrix));
  }
};

template <bool Lower, bool Unit, class E, size_t Count, size_t N, size_t M>
struct substitution_step {
  tile<E, shape<Count, N, N>> matrix;
  /// Of the diagonal.
  tile<E, shape<Count, N, 1>> inverses;
  /// Its rows are the unknowns times the diagonal, as far as the steps have come.
  tile<E, shape<Count, N, M>> sides;

  TILE2CU_FUNCTION auto unknowns() const {
    if constexpr (Unit) {
      return sides;
    } else {
      return sides * inverses;
    }
  }

  TILE2CU_FUNCTION void operator()(int step) {
    const int j = Lower ? step : static_cast<int>(N) - 1 - step;
    const auto row = detail::line<int, N, 1, 3>();
    const auto known = tiles::extract<shape<Count, 1, M>>(unknowns(), 0, j, 0);
    const auto updated = sides - tiles::extract<shape<Count, N, 1>>(matrix, 0, 0, j) * known;
    sides = tiles::select(Lower ? row > j : row < j, updated, sides);
  }
};

}  // namespace cuda::tiles::detail

namespace tile2cu {

/// The lower triangular `L` with `L * transpose(L) == a`, for each symmetric, positive definite matrix of a batch.
/// Only the lower triangle of `a` counts.
/// \code auto lower = tx::cholesky(ct::matmul(x, ct::transpose(x))); \endcode
template <ct::tile_like T>
TILE2CU_FUNCTION T cholesky(T a) {
  using Matrices = language::matrices_of<T>;
  using Batch = typename Matrices::type;
  constexpr bool is_square = Matrices::rows == Matrices::columns;
  static_assert(is_square, "cholesky needs square matrices");
  if constexpr (Matrices::are_real && is_square) {
    language::cholesky_step<ct::tile_element_t<T>, Matrices::count, Matrices::rows> step{
        ct::reshape<ct::tile_shape_t<Batch>>(a)};
    language::for_each_column<Matrices::rows>(step);
    const auto is_lower = tile2cu::arange<Matrices::rows, 1, 3>() >= tile2cu::arange<Matrices::rows, 2, 3>();
    return ct::reshape<ct::tile_shape_t<T>>(ct::select(is_lower, step.matrix, 0.0F));
  } else {
    return a;
  }
}

/// A `unit` triangle has ones on its diagonal, whatever the tile holds there.
/// \code auto solved = tx::solve_triangular<tx::triangle::unit_upper>(ct::matmul(x, ct::transpose(x)), y); \endcode
enum class triangle : std::uint8_t { lower, upper, unit_lower, unit_upper };

/// The `x` with `a * x == b`, for each member of a batch. Only that triangle of `a` counts.
/// \code
/// auto solved = tx::solve_triangular<tx::triangle::lower>(tx::cholesky(ct::matmul(x, ct::transpose(x))), y);
/// \endcode
template <triangle Part, ct::tile_like A, ct::tile_like B>
TILE2CU_FUNCTION B solve_triangular(A a, B b) {
  using E = ct::tile_element_t<A>;
  using Left = language::matrices_of<A>;
  using Right = language::matrices_of<B>;
  constexpr size_t n = Left::rows;
  constexpr bool agree =
      std::is_same_v<E, ct::tile_element_t<B>> && Left::columns == n && Right::rows == n &&
      std::is_same_v<language::reduced_t<A, ct::tile_rank_v<A> - 1>, language::reduced_t<B, ct::tile_rank_v<B> - 1>>;
  static_assert(agree, "solve_triangular needs tiles of N x N and N x M with one element type and the same batch axes");
  if constexpr (Left::are_real && agree) {
    constexpr bool is_lower = Part == triangle::lower || Part == triangle::unit_lower;
    const auto matrix = ct::reshape<ct::tile_shape_t<typename Left::type>>(a);
    const auto diagonal =
        ct::sum<2>(ct::select(tile2cu::arange<n, 1, 3>() == tile2cu::arange<n, 2, 3>(), matrix, E{0}));
    language::substitution_step<is_lower, Part >= triangle::unit_lower, E, Left::count, n, Right::columns> step{
        matrix, E{1} / diagonal, ct::reshape<ct::tile_shape_t<typename Right::type>>(b)};
    language::for_each_column<n - 1>(step);
    return ct::reshape<ct::tile_shape_t<B>>(step.unknowns());
  } else {
    return b;
  }
}

}  // namespace tile2cu
