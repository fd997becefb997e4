// Operands that are one member of interleaved ones, which threads read where they lie.
#include "matrices.h"

/// Member `Member` of `Members` in a tile that has that many for each element.
template <int Rows, int Columns, int Members, int Member>
__tile__ auto member_of(const auto& all) {
  return tx::window<ct::shape<Rows, Columns>, ct::shape<1, Members>>(all, 0, Member);
}

// a times b, or with `Adjoint` the conjugate transpose of a times b. The parts of c lie one below the other.
template <bool Adjoint>
__tile_global__ void complex_product(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c,
                                     int m, int n, int k) {
  auto re = zero_sums<64, 32>(), im = re;
  for (int step : ct::irange(0, ct::ceildiv(k, 8))) {
    const auto y = load_tile<8, 64>(b, k, 2 * n, step, 0);
    const auto y_re = member_of<8, 32, 2, 0>(y), y_im = member_of<8, 32, 2, 1>(y);
    if constexpr (Adjoint) {
      const auto x = load_tile<8, 128>(a, k, 2 * m, step, 0);
      const auto x_re = ct::transpose(member_of<8, 64, 2, 0>(x)), x_im = ct::transpose(member_of<8, 64, 2, 1>(x));
      re = ct::mma(x_im, y_im, ct::mma(x_re, y_re, re));
      im = ct::mma(x_re, y_im, ct::mma(-x_im, y_re, im));
    } else {
      const auto x = load_tile<64, 16>(a, m, 2 * k, 0, step);
      const auto x_re = member_of<64, 8, 2, 0>(x), x_im = member_of<64, 8, 2, 1>(x);
      re = ct::mma(-x_im, y_im, ct::mma(x_re, y_re, re));
      im = ct::mma(x_im, y_re, ct::mma(x_re, y_im, im));
    }
  }
  tiles_of<64, 32>(c, m, n).store_masked(re, 0, 0);
  tiles_of<64, 32>(c + m * n, m, n).store_masked(im, 0, 0);
}

// The first product's sums are needed themselves, so the second cannot share its loop.
__tile_global__ void both_sums(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c) {
  const auto x = load_tile<32, 16>(a, 32, 16, 0, 0);
  const auto y = load_tile<8, 64>(b, 8, 64, 0, 0);
  const auto first = ct::matmul(member_of<32, 8, 2, 1>(x), member_of<8, 32, 2, 0>(y));
  const auto second = ct::mma(member_of<32, 8, 2, 0>(x), member_of<8, 32, 2, 1>(y), first);
  tiles_of<32, 32>(c, 32, 32).store(first * 100.0f + second, 0, 0);
}

// One channel of four, times a plain matrix.
__tile_global__ void one_channel(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c) {
  const auto blue = member_of<32, 8, 4, 2>(load_tile<32, 32>(a, 32, 32, 0, 0));
  tiles_of<32, 64>(c, 32, 64).store(ct::matmul(blue, load_tile<8, 64>(b, 8, 64, 0, 0)), 0, 0);
}

template <bool Adjoint>
void test_complex(Size size) {
  const auto [m, n, k] = size;
  const Matrix<float> a(Adjoint ? k : m, 2 * (Adjoint ? m : k), 1), b(k, 2 * n, 2);
  const expect::Buffer<float> c(2 * m * n);
  complex_product<Adjoint><<<1, 1>>>(a.data(), b.data(), c.data(), m, n, k);
  expect::equal(size.label(Adjoint ? "adjoint" : "complex"), c, n, [&](int row, int j) {
    return expect::sum(0, k, [&](int p) {
      const int i = row % m;
      const double re = Adjoint ? a(p, 2 * i) : a(i, 2 * p), im = Adjoint ? -a(p, 2 * i + 1) : a(i, 2 * p + 1);
      return row < m ? re * b(p, 2 * j) - im * b(p, 2 * j + 1) : re * b(p, 2 * j + 1) + im * b(p, 2 * j);
    });
  });
}

void test_members() {
  const Matrix<float> pairs(32, 16, 3), quads(32, 32, 4), b(8, 64, 5);
  const expect::Buffer<float> both(32 * 32), channel(32 * 64);
  both_sums<<<1, 1>>>(pairs.data(), b.data(), both.data());
  expect::equal("both sums", both, 32, [&](int i, int j) {
    return expect::sum(
        0, 8, [&](int p) { return 101 * pairs(i, 2 * p + 1) * b(p, 2 * j) + pairs(i, 2 * p) * b(p, 2 * j + 1); });
  });
  one_channel<<<1, 1>>>(quads.data(), b.data(), channel.data());
  expect::equal("one channel", channel, 64,
                [&](int i, int j) { return expect::sum(0, 8, [&](int p) { return quads(i, 4 * p + 2) * b(p, j); }); });
}

int main() {
  for (const Size size : {Size{60, 30, 28}, Size{35, 19, 13}}) {
    test_complex<false>(size);
    test_complex<true>(size);
  }
  test_members();
  return expect::finish("interleaved");
}
