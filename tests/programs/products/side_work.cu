// Work beside a product: sums of an operand's rows, and a tile of the output's size that is added at the end.
#include "matrices.h"

template <int TM, int TN, int TK, class T>
__tile_global__ void update(const T* __restrict__ a, const T* __restrict__ b, float* __restrict__ c, Size size) {
  const int i = ct::bid().x, j = ct::bid().y;
  auto acc = zero_sums<TM, TN>();
  auto squares = ct::ones<ct::tile<float, ct::shape<TM, 1>>>();
  for (int step : ct::irange(0, ct::ceildiv(size.k, TK))) {
    const auto rows = load_tile<TM, TK>(a, size.m, size.k, i, step);
    squares += ct::sum<1>(ct::element_cast<float>(rows) * ct::element_cast<float>(rows));
    acc = ct::mma(rows, load_tile<TK, TN>(b, size.k, size.n, step, j), acc);
  }
  const auto c_tiles = tiles_of<TM, TN>(c, size.m, size.n);
  c_tiles.store_masked(c_tiles.load_masked(i, j) + acc * squares, i, j);
}

template <int TM, int TN, int TK>
void test_update(const char* name, Size size) {
  const Matrix<__half> a(size.m, size.k, 1), b(size.k, size.n, 2);
  const auto before = expect::integers(size.m * size.n, 3);
  const expect::Buffer<float> c(before);
  update<TM, TN, TK><<<dim3(tiles(size.m, TM), tiles(size.n, TN)), 1>>>(a.data(), b.data(), c.data(), size);
  const auto squares = expect::table(size.m, 1, [&](int i, int /*column*/) {
    return 1 + expect::sum(0, size.k, [&](int p) { return a(i, p) * a(i, p); });
  });
  expect::equal(size.label(name), c, size.n,
                [&](int i, int j) { return before[i * size.n + j] + dot(a, b, i, j, size.k) * squares[i]; });
}

int main() {
  for (const Size size : {Size{136, 136, 328}, Size{131, 133, 77}}) {
    test_update<128, 128, 64>("two warpgroups", size);
    test_update<64, 128, 48>("one warpgroup", size);
  }
  return expect::finish("side work");
}
