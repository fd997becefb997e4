// Scaled products of the shapes that Blackwell's tensor cores scale themselves, in several spellings.
#include <cuda_fp4.h>
#include <cuda_fp8.h>

#include "plain_product.h"

using e2m1 = __nv_fp4_e2m1;
using e4m3 = __nv_fp8_e4m3;
using e5m2 = __nv_fp8_e5m2;
using e8m0 = __nv_fp8_e8m0;

// Bytes hold two numbers each.
template <int Rows, int Depth, class T>
__tile__ auto load_rows(const T* array, int rows, int depth, int i, int step) {
  if constexpr (std::is_same_v<T, uint8_t>) {
    return ct::repack<e2m1, 1>(load_tile<Rows, Depth / 2>(array, rows, depth / 2, i, step));
  } else {
    return load_tile<Rows, Depth>(array, rows, depth, i, step);
  }
}

template <Tiling T, int V, class A, class B, class Scale>
__tile_global__ void scaled(const A* __restrict__ a, const Scale* __restrict__ a_scales, const B* __restrict__ b,
                            const Scale* __restrict__ b_scales, float* __restrict__ c, Size size) {
  const int i = ct::bid().x, j = ct::bid().y, blocks = size.k / V;
  auto acc = zero_sums<T.m, T.n>();
  for (int step : ct::irange(0, size.k / T.k)) {
    acc = ct::scaled_mma(load_rows<T.m, T.k>(a, size.m, size.k, i, step),
                         load_tile<T.m, T.k / V>(a_scales, size.m, blocks, i, step),
                         ct::transpose(load_rows<T.n, T.k>(b, size.n, size.k, j, step)),
                         load_tile<T.k / V, T.n, T.b>(b_scales, blocks, size.n, step, j), acc);
  }
  tiles_of<T.m, T.n>(c, size.m, size.n).store_masked(acc, i, j);
}

template <class T>
auto rows_of(int rows, int depth, auto value) {
  if constexpr (std::is_same_v<T, uint8_t>) {
    const auto bits = [&](int i, int p) { return e2m1(float(value(i, p))).__x & 15; };
    return expect::table(rows, depth / 2, [&](int i, int p) { return bits(i, 2 * p) | bits(i, 2 * p + 1) << 4; });
  } else {
    return expect::table(rows, depth, value);
  }
}

template <Tiling T, int V, class A, class B, class Scale>
void test_scaled(const char* name, Size size) {
  const int blocks = size.k / V;
  const auto sign = [](int i) { return std::is_same_v<Scale, e4m3> && i % 3 == 0 ? -1 : 1; };
  const auto left = [&](int i, int block) { return sign(i + block) * 0.5 * (1 << (i / 3 + 2 * block) % 3); };
  const auto right = [&](int j, int block) { return sign(j / 2 + block) * 0.25 * (1 << (j + block * block) % 4); };
  const auto a = [](int i, int p) { return (i * 5 + p * p + p / 7) % 7 - 3; };
  const auto b = [](int j, int p) { return (j * j + 3 * p + p / 5) % 9 - 4; };
  const expect::Buffer<A> a_rows(rows_of<A>(size.m, size.k, a));
  const expect::Buffer<B> b_rows(rows_of<B>(size.n, size.k, b));
  const expect::Buffer<Scale> a_scales(expect::table(size.m, blocks, left)),
      b_scales(T.b == Order::by_columns
                   ? expect::table(size.n, blocks, right)
                   : expect::table(blocks, size.n, [&](int block, int j) { return right(j, block); }));
  const expect::Buffer<float> c(size.m * size.n);
  scaled<T, V><<<dim3(tiles(size.m, T.m), tiles(size.n, T.n)), 1>>>(a_rows.data(), a_scales.data(), b_rows.data(),
                                                                    b_scales.data(), c.data(), size);
  expect::equal(size.label(name), c, size.n, [&](int i, int j) {
    return expect::sum(0, size.k, [&](int p) { return a(i, p) * left(i, p / V) * b(j, p) * right(j, p / V); });
  });
}

int main() {
  test_scaled<Tiling{128, 128, 64}, 32, e4m3, e5m2, e8m0>("mxfp8", {130, 72, 384});
  test_scaled<Tiling{128, 256, 256, Order::by_rows, Order::by_rows}, 32, uint8_t, uint8_t, e8m0>("mxfp4",
                                                                                                 {40, 200, 512});
  test_scaled<Tiling{128, 128, 128}, 16, uint8_t, e2m1, e4m3>("nvfp4", {100, 40, 256});
  return expect::finish("block_scales");
}
