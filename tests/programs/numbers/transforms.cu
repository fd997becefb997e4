// Fourier transforms, Cholesky's factorisation and triangular systems, against their definitions.
#include <tile2cu/fft.h>
#include <tile2cu/solvers.h>

#include <complex>
#include <numbers>

#include "pitfalls/expect.h"

namespace tx = tile2cu;
using expect::Buffer;

template <class E, int Rows, int Columns, int Axis>
__tile_global__ void there_and_back(const E* in, E* spectrum, E* back) {
  const auto at = 2 * ct::iota<ct::tile<int, ct::shape<Rows, Columns>>>();
  const auto z = tx::fft<Axis>(tx::make_complex(ct::load(in + at), ct::load(in + at + 1)));
  ct::store(spectrum + at, z.real());
  ct::store(spectrum + at + 1, z.imag());
  if constexpr (Rows * Columns < 200) {
    const auto again = tx::inverse_fft<Axis>(z);
    ct::store(back + at, again.real());
    ct::store(back + at + 1, again.imag());
  }
}

template <class E, int Rows, int Columns, int Axis>
void test_fft() {
  constexpr int kLength = Axis ? Columns : Rows;
  const auto x = expect::integers(2 * Rows * Columns, 1);
  const Buffer<E> in(x), spectrum(2 * Rows * Columns), back(2 * Rows * Columns);
  there_and_back<E, Rows, Columns, Axis><<<1, 1>>>(in.data(), spectrum.data(), back.data());
  const std::string name = expect::label("%d x %d along %d", Rows, Columns, Axis);
  const double tolerance = sizeof(E) == 4 ? 3e-6 : 1e-13;
  expect::within("fft of " + name, spectrum, 2 * Columns, tolerance * std::sqrt(kLength), [&](int row, int i) {
    std::complex<double> sum;
    for (int n = 0; n < kLength; ++n) {
      const int at = 2 * (Axis ? row * Columns + n : n * Columns + i / 2), k = Axis ? i / 2 : row;
      sum += std::complex(x[at], x[at + 1]) * std::polar(1.0, -2 * std::numbers::pi * (k * n % kLength) / kLength);
    }
    return i % 2 ? sum.imag() : sum.real();
  });
  if (Rows * Columns < 200) expect::within("inverse of " + name, back, 1, tolerance, [&](int i, int) { return x[i]; });
}

template <class E, int Batch, int N, int M>
__tile_global__ void solve(const E* matrices, const E* sides, E* factors, E* solutions, E* with_ones) {
  const auto square = ct::iota<ct::tile<int, ct::shape<Batch, N, N>>>();
  const auto at = ct::iota<ct::tile<int, ct::shape<Batch, N, M>>>();
  const auto a = ct::load(matrices + square);
  const auto b = ct::load(sides + at);
  const auto lower = tx::cholesky(a);
  const auto upper = ct::permute<ct::dimension_map<0, 2, 1>>(lower);
  ct::store(factors + square, lower);
  ct::store(solutions + at,
            tx::solve_triangular<tx::triangle::upper>(upper, tx::solve_triangular<tx::triangle::lower>(lower, b)));
  if constexpr (N < 10) ct::store(with_ones + at, tx::solve_triangular<tx::triangle::unit_lower>(a, b));
}

template <class E, int Batch, int N, int M>
void test_solve() {
  const auto numbers = expect::integers(Batch * N * N, 2), x = expect::integers(Batch * N * M, 3);
  const auto factor = [&](int row, int j) {
    return j > row % N ? 0 : j == row % N ? 4 + j % 3 : numbers[row * N + j] / 8;
  };
  const auto matrix = [&](int row, int j) {
    return expect::sum(0, N, [&](int k) { return factor(row, k) * factor(row / N * N + j, k); });
  };
  const auto b = expect::table(Batch * N, M, [&](int row, int j) {
    return expect::sum(0, N, [&](int k) { return matrix(row, k) * x[(row / N * N + k) * M + j]; });
  });
  // The other triangle must not count.
  const Buffer<E> matrices(
      expect::table(Batch * N, N, [&](int row, int j) { return j > row % N ? NAN : matrix(row, j); }));
  const Buffer<E> sides(b), factors(Batch * N * N), solutions(Batch * N * M), with_ones(Batch * N * M);
  solve<E, Batch, N, M><<<1, 1>>>(matrices.data(), sides.data(), factors.data(), solutions.data(), with_ones.data());
  const std::string name = expect::label("%d systems of %d x %d", Batch, N, M);
  const double tolerance = sizeof(E) == 4 ? 2e-5 : 1e-12;
  expect::within("factors of " + name, factors, N, tolerance, factor);
  expect::within("solutions of " + name, solutions, M, tolerance, [&](int row, int j) { return x[row * M + j]; });
  if (N >= 10) return;
  const auto y = with_ones.read(name);
  expect::within("unit triangles of " + name, sides, M, 1e4 * tolerance, [&](int row, int j) {
    return y[row * M + j] +
           expect::sum(0, row % N, [&](int k) { return matrix(row, k) * y[(row / N * N + k) * M + j]; });
  });
}

int main() {
  test_fft<float, 1, 1024, 1>();
  test_fft<float, 8, 16, 0>();
  test_fft<double, 3, 60, 1>();
  test_fft<float, 7, 2, 0>();
  test_solve<float, 4, 32, 1>();
  test_solve<double, 3, 5, 2>();
  test_solve<float, 1, 40, 3>();
  return expect::finish("transforms");
}
