// Loops that stream a computed first operand past a second one which is computed from values outside them.
#include "matrices.h"

constexpr int N = 40, K = 32;

template <int TM, class E>
__tile_global__ void scaled(const E* __restrict__ a, const E* __restrict__ b, float* __restrict__ c, int m) {
  auto weights = load_tile<K, N>(b, K, N, 0, 0);
  for (int band : ct::irange(0, ct::ceildiv(m, TM))) {
    auto rows = load_tile<TM, K>(a, m, K, band, 0);
    if constexpr (std::is_same_v<E, float>) {
      // The last bit of each operand is beyond tf32.
      tiles_of<TM, N>(c, m, N).store_masked(tx::mma_tf32x3(rows * 4097.0f, weights + weights, zero_sums<TM, N>()), band,
                                            0);
    } else {
      tiles_of<TM, N>(c, m, N).store_masked(ct::mma(rows + rows, weights + weights, zero_sums<TM, N>()), band, 0);
    }
  }
}

template <int TM, class E>
void test(const char* name, double factor) {
  for (const int m : {0, 5 * TM + 3}) {
    const Matrix<E> a(m, K, 1), b(K, N, 2);
    const expect::Buffer<float> c(m * N);
    scaled<TM><<<1, 1>>>(a.data(), b.data(), c.data(), m);
    expect::equal(Size{m, N, K}.label(name), c, N, [&](int i, int j) { return factor * dot(a, b, i, j, K); });
  }
}

int main() {
  test<128, float>("tf32x3", 2 * 4097);
  test<24, float>("tf32x3 with padded rows", 2 * 4097);
  test<64, __half>("half", 4);
  return expect::finish("resting_operand");
}
