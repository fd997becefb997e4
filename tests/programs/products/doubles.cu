// Products of doubles on tensor cores: operands in both orders, padded rows, a short k, and all 53 bits.
#include "plain_product.h"

using enum Order;

// The terms have up to 48 significant bits, and their sums stay below 2^53.
void test_all_bits(Size size) {
  constexpr int kLargest = (1 << 24) - 1;
  const Matrix<double> a(size.m, size.k, 1, by_rows, -kLargest, kLargest),
      b(size.k, size.n, 2, by_columns, 0, kLargest);
  const expect::Buffer<double> c(size.m * size.n);
  product<Tiling{32, 32, 16}><<<dim3(tiles(size.m, 32), tiles(size.n, 32)), 1>>>(a.data(), b.data(), c.data(), size);
  expect::equal(size.label("all bits"), c, size.n, [&](int i, int j) { return dot(a, b, i, j, size.k); });
}

int main() {
  const std::initializer_list<Size> sizes{{72, 40, 36}, {35, 19, 13}};
  test_product<Tiling{64, 64, 16, by_rows, by_rows}, double, double, double>("rows by rows", sizes);
  test_product<Tiling{20, 24, 8, by_columns, by_columns}, double, double, double>("padded, by columns", sizes);
  test_product<Tiling{32, 16, 12}, double, double, double>("k in steps of 4", sizes);
  test_all_bits({40, 34, 32});
  return expect::finish("doubles");
}
