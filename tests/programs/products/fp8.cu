// Products of fp8 operands with a scaled result.
#include <cuda_fp8.h>

#include "matrices.h"

using enum Order;

// With `ScaledSteps`, each step's product has a scale of its own, and so cannot accumulate in place.
template <class T, int TM, int TN, int TK, Order B, bool ScaledSteps>
__tile_global__ void scaled(const void* __restrict__ a, const void* __restrict__ b, const float* __restrict__ scales,
                            float* __restrict__ c, Size size) {
  int i = ct::bid().x, j = ct::bid().y;
  auto acc = zero_sums<TM, TN>();
  for (int step : ct::irange(0, ct::ceildiv(size.k, TK))) {
    auto a_tile = load_tile<TM, TK>(static_cast<const T*>(a), size.m, size.k, i, step);
    auto b_tile = load_tile<TK, TN, B>(static_cast<const T*>(b), size.k, size.n, step, j);
    if constexpr (ScaledSteps) {
      acc += scales[step] * ct::mma(a_tile, b_tile, zero_sums<TM, TN>());
    } else {
      acc = ct::mma(a_tile, b_tile, acc);
    }
  }
  tiles_of<TM, TN>(c, size.m, size.n).store_masked(ScaledSteps ? acc : scales[0] * acc, i, j);
}

template <class T, int TM, int TN, int TK, Order B, bool ScaledSteps = false>
void test(const char* name) {
  for (const Size size : {Size{144, 80, 48}, Size{16, 32, 656}, Size{67, 35, 141}}) {
    const Matrix<T> a(size.m, size.k, 1), b(size.k, size.n, 2, B);
    const Matrix<float> scales(1, tiles(size.k, TK), 3, by_rows, 2, 9);
    const expect::Buffer<float> c(size.m * size.n);
    const dim3 grid(tiles(size.m, TM), tiles(size.n, TN));
    scaled<T, TM, TN, TK, B, ScaledSteps><<<grid, 1>>>(a.data(), b.data(), scales.data(), c.data(), size);
    expect::equal(size.label(name), c, size.n, [&](int i, int j) {
      return expect::sum(0, size.k, [&](int p) { return scales(0, ScaledSteps ? p / TK : 0) * a(i, p) * b(p, j); });
    });
  }
}

int main() {
  test<__nv_fp8_e4m3, 128, 64, 128, by_columns>("e4m3");
  test<__nv_fp8_e5m2, 64, 64, 64, by_rows>("e5m2, rows by rows");
  test<__nv_fp8_e4m3, 8, 64, 128, by_columns>("e4m3, 8 rows");
  test<__nv_fp8_e4m3, 64, 64, 128, by_columns, true>("e4m3, scaled steps");
  return expect::finish("fp8");
}
