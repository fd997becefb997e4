// Work beside a product: sums of an operand's rows, a tile of the output's size that is added at the end, and a scale
// for each step.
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

__tile_global__ void scaled_steps(const __half* __restrict__ a, const __half* __restrict__ b,
                                  const float* __restrict__ scales, float* __restrict__ c, Size size, int first) {
  auto acc = zero_sums<128, 64>();
  for (int p : ct::irange(first, size.k, 32)) {
    acc += ct::mma(load_tile<128, 32>(a, size.m, size.k, ct::bid().x, p / 32),
                   load_tile<32, 64>(b, size.k, size.n, p / 32, 0), zero_sums<128, 64>()) *
           scales[p / 32];
  }
  tiles_of<128, 64>(c, size.m, size.n).store_masked(acc, ct::bid().x, 0);
}

void test_scaled_steps(Size size, int first) {
  const Matrix<__half> a(size.m, size.k, 1), b(size.k, size.n, 2);
  const Matrix<float> scales(1, tiles(size.k, 32), 3, Order::by_rows, 1, 9);
  const expect::Buffer<float> c(size.m * size.n);
  scaled_steps<<<tiles(size.m, 128), 1>>>(a.data(), b.data(), scales.data(), c.data(), size, first);
  expect::equal(size.label("scaled steps"), c, size.n, [&](int i, int j) {
    return expect::sum(first, size.k, [&](int p) { return a(i, p) * b(p, j) * scales(0, p / 32); });
  });
}

int main() {
  // From seven steps down to none, and a start beyond the end.
  for (const int first : {0, 32, 160, 192, 224, 256}) test_scaled_steps({136, 24, 200}, first);
  for (const Size size : {Size{136, 136, 328}, Size{131, 133, 77}}) {
    test_update<128, 128, 64>("two warpgroups", size);
    test_update<64, 128, 48>("one warpgroup", size);
  }
  return expect::finish("side work");
}
