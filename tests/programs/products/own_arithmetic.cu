// Products that threads make themselves: patches of sums by FMA, with operands in both orders, and bytes by dp4a.
#include "plain_product.h"

using enum Order;

// Six members on four warps: two warps share each, and hold three.
[[cutile::hint(0, num_worker_warps_per_cta = 4)]]
__tile_global__ void batch(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c) {
  const auto left = ct::reshape<ct::shape<6, 32, 8>>(load_tile<192, 8>(a, 192, 8, 0, 0));
  const auto right = ct::reshape<ct::shape<6, 8, 32>>(load_tile<48, 32>(b, 48, 32, 0, 0));
  tiles_of<192, 32>(c, 192, 32).store(ct::reshape<ct::shape<192, 32>>(ct::matmul(left, right)), 0, 0);
}

void test_batch() {
  const Matrix<float> a(192, 8, 1), b(48, 32, 2);
  const expect::Buffer<float> c(192 * 32);
  batch<<<1, 1>>>(a.data(), b.data(), c.data());
  expect::equal("a batch", c, 32,
                [&](int i, int j) { return expect::sum(0, 8, [&](int p) { return a(i, p) * b(i / 32 * 8 + p, j); }); });
}

int main() {
  const std::initializer_list<Size> sizes{{72, 68, 24}, {35, 19, 13}};
  test_product<Tiling{64, 64, 16, by_rows, by_rows}, float>("float", sizes);
  test_product<Tiling{48, 96, 8, by_columns, by_columns}, float>("float, by columns", sizes);
  test_product<Tiling{64, 64, 12, by_columns, by_rows}, __half>("half, short of an instruction", sizes);
  test_product<Tiling{1, 64, 64}, uint8_t, int8_t, int>("a row of bytes", {{2, 80, 96}, {1, 35, 77}});
  test_product<Tiling{64, 64, 8, by_rows, by_rows}, uint8_t, int8_t, int>("bytes, rows by rows", sizes);
  test_product<Tiling{10, 6, 12, by_columns, by_columns}, int8_t, int8_t, int>("a few bytes, by columns", sizes);
  test_batch();
  return expect::finish("own_arithmetic");
}
