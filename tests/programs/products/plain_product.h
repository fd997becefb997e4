// The textbook product, for any element types, tile sizes and orders in memory.
#pragma once

#include "matrices.h"

struct Tiling {
  int m, n, k;
  Order a = Order::by_rows, b = Order::by_columns;
};

template <Tiling T, class A, class B, class Sum>
__tile_global__ void product(const A* __restrict__ a, const B* __restrict__ b, Sum* __restrict__ c, Size size) {
  int i = ct::bid().x, j = ct::bid().y;
  auto acc = zero_sums<T.m, T.n, Sum>();
  for (int step : ct::irange(0, ct::ceildiv(size.k, T.k))) {
    acc = ct::mma(load_tile<T.m, T.k, T.a>(a, size.m, size.k, i, step),
                  load_tile<T.k, T.n, T.b>(b, size.k, size.n, step, j), acc);
  }
  tiles_of<T.m, T.n>(c, size.m, size.n).store_masked(acc, i, j);
}

template <Tiling T, class A, class B = A, class Sum = float>
void test_product(const char* name, std::initializer_list<Size> sizes) {
  for (const Size size : sizes) {
    // Unsigned values reach past 127, where a signed reading would differ.
    const Matrix<A> a(size.m, size.k, 1, T.a, std::is_unsigned_v<A> ? 0 : -3, std::is_unsigned_v<A> ? 255 : 3);
    const Matrix<B> b(size.k, size.n, 2, T.b);
    const expect::Buffer<Sum> c(size.m * size.n);
    product<T><<<dim3(tiles(size.m, T.m), tiles(size.n, T.n)), 1>>>(a.data(), b.data(), c.data(), size);
    expect::equal(size.label(name), c, size.n, [&](int i, int j) { return dot(a, b, i, j, size.k); });
  }
}
