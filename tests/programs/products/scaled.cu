// Block-scaled products, products of the two fp8 types, and products with a vector.
#include <cuda_fp4.h>
#include <cuda_fp8.h>

#include "plain_product.h"

using e2m1 = __nv_fp4_e2m1;
using e4m3 = __nv_fp8_e4m3;
using e5m2 = __nv_fp8_e5m2;
using e8m0 = __nv_fp8_e8m0;
using enum Order;

template <Tiling T, int V, class A, class B, class Scale>
__tile_global__ void scaled(const A* __restrict__ a, const Scale* __restrict__ a_scales, const B* __restrict__ b,
                            const Scale* __restrict__ b_scales, float* __restrict__ c, Size size) {
  const int i = ct::bid().x, j = ct::bid().y, blocks = ct::ceildiv(size.k, V);
  auto acc = zero_sums<T.m, T.n>();
  for (int step : ct::irange(0, ct::ceildiv(size.k, T.k))) {
    acc = ct::scaled_mma(load_tile<T.m, T.k>(a, size.m, size.k, i, step),
                         load_tile<T.m, T.k / V>(a_scales, size.m, blocks, i, step),
                         load_tile<T.k, T.n, T.b>(b, size.k, size.n, step, j),
                         load_tile<T.k / V, T.n, T.b>(b_scales, blocks, size.n, step, j), acc);
  }
  tiles_of<T.m, T.n>(c, size.m, size.n).store_masked(acc, i, j);
}

/// The scales are `factor` and its inverse, times small numbers as the type rounds them.
template <Tiling T, int V, class A, class B, class Scale>
void test_scaled(const char* name, Size size, double factor = 1) {
  const int blocks = int(tiles(size.k, V));
  const auto left = [&](int i, int block) { return double(Scale(factor * (1 + (i + 2 * block) % 5))); };
  const auto right = [&](int block, int j) { return double(Scale((1 + (3 * j + block) % 7) / factor)); };
  const Matrix<A> a(size.m, size.k, 1);
  const Matrix<B> b(size.k, size.n, 2, T.b);
  const expect::Buffer<Scale> a_scales(expect::table(size.m, blocks, left)),
      b_scales(T.b == by_rows ? expect::table(blocks, size.n, right)
                              : expect::table(size.n, blocks, [&](int j, int block) { return right(block, j); }));
  const expect::Buffer<float> c(size.m * size.n);
  scaled<T, V><<<dim3(tiles(size.m, T.m), tiles(size.n, T.n)), 1>>>(a.data(), a_scales.data(), b.data(),
                                                                    b_scales.data(), c.data(), size);
  expect::equal(size.label(name), c, size.n, [&](int i, int j) {
    return expect::sum(0, blocks, [&](int block) {
      return left(i, block) * right(block, j) *
             expect::sum(block * V, std::min(block * V + V, size.k), [&](int p) { return a(i, p) * b(p, j); });
    });
  });
}

// Two members, which share `a` and the scales of `b`.
__tile_global__ void batched(const e2m1* a, const e2m1* b, float* c) {
  const auto scales = ct::element_cast<__nv_fp8_ue5m3>(ct::tile({{{1.0F, 1.5F}}, {{2.0F, 5.0F}}}));
  const auto left = tx::load_at<ct::shape<1, 1, 32>>(tx::span<const e2m1, 3>{a, 1, 1, 32}, 0, 0, 0);
  const auto right = tx::load_at<ct::shape<2, 32, 1>>(tx::span<const e2m1, 3>{b, 2, 32, 1}, 0, 0, 0);
  const auto sums = ct::scaled_mma(left, scales, right, ct::element_cast<__nv_fp8_ue5m3>(ct::tile({{{3}, {7}}})),
                                   ct::ones<ct::tile<float, ct::shape<2, 1, 1>>>());
  ct::store(c + tx::arange<2, 0, 3>(), sums);
}

void test_batched() {
  const Matrix<e2m1> a(1, 32, 1), b(2, 32, 2);
  const expect::Buffer<float> c(2);
  batched<<<1, 1>>>(a.data(), b.data(), c.data());
  constexpr double kScales[2][2] = {{3, 10.5}, {6, 35}};
  expect::equal("batched", c, 1, [&](int member, int) {
    return 1 + expect::sum(0, 32, [&](int p) { return a(0, p) * b(member, p) * kScales[member][p / 16]; });
  });
}

constexpr int kRows = 24, kColumns = 80;

// y = a x, and z = 1 + x a with the first elements of x.
template <class E, class Sum>
__tile_global__ void with_vectors(const E* a, const E* x, Sum* y, Sum* z) {
  const auto matrix = load_tile<kRows, kColumns>(a, kRows, kColumns, 0, 0);
  ct::store(y + tx::arange<kRows>(), ct::matmul(matrix, ct::load(x + tx::arange<kColumns>())));
  ct::store(z + tx::arange<kColumns>(),
            ct::mma(ct::load(x + tx::arange<kRows>()), matrix, ct::ones<ct::tile<Sum, ct::shape<kColumns>>>()));
}

template <class E, class Sum>
void test_vectors(int largest) {
  const Matrix<E> a(kRows, kColumns, 1, by_rows, -largest, largest), x(kColumns, 1, 2, by_rows, -largest, largest);
  const expect::Buffer<Sum> y(kRows), z(kColumns);
  with_vectors<<<1, 1>>>(a.data(), x.data(), y.data(), z.data());
  expect::equal("matrix times vector", y, 1, [&](int i, int) { return dot(a, x, i, 0, kColumns); });
  expect::equal("vector times matrix", z, 1,
                [&](int j, int) { return 1 + expect::sum(0, kRows, [&](int p) { return x(p, 0) * a(p, j); }); });
}

int main() {
  test_scaled<Tiling{64, 32, 64}, 32, e4m3, e5m2, e8m0>("fp8", {72, 40, 160}, 0x1p100);
  test_scaled<Tiling{16, 16, 32, by_rows, by_rows}, 16, e2m1, e2m1, e4m3>("fp4", {19, 21, 75});
  test_batched();
  test_product<Tiling{64, 32, 64}, e5m2, e4m3>("e5m2 times e4m3", {{72, 40, 160}});
  test_vectors<signed char, int>(127);
  test_vectors<__half, __half>(3);
  return expect::finish("scaled");
}
