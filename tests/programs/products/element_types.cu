// Products of each element type. Tensor cores read only 16-bit operands in both orders, so each type comes in both.
#include "plain_product.h"

using enum Order;

// Converts `float` operands inside the loop.
template <bool ThreeProducts, Order B>
__tile_global__ void from_floats(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c,
                                 Size size) {
  int i = ct::bid().x, j = ct::bid().y;
  auto acc = zero_sums<64, 64>();
  for (int step : ct::irange(0, ct::ceildiv(size.k, 32))) {
    auto a_tile = load_tile<64, 32>(a, size.m, size.k, i, step);
    auto b_tile = load_tile<32, 64, B>(b, size.k, size.n, step, j);
    if constexpr (ThreeProducts) {
      acc = tx::mma_tf32x3(a_tile, b_tile, acc);
    } else {
      acc = ct::mma(ct::element_cast<__nv_tf32>(a_tile), ct::element_cast<__nv_tf32>(b_tile), acc);
    }
  }
  tiles_of<64, 64>(c, size.m, size.n).store_masked(acc, i, j);
}

// One operand has 13 significant bits, two more than tf32 keeps, and the sums stay below 2^24. Truncating it instead
// of rounding, or leaving out one of the three products, changes the result.
template <bool ThreeProducts, Order B>
void test_from_floats(const char* name, Size size, bool first_is_long) {
  const Matrix<float> a(size.m, size.k, 1, by_rows, -3, first_is_long ? 8191 : 3);
  const Matrix<float> b(size.k, size.n, 2, B, -3, first_is_long ? 3 : 8191);
  const expect::Buffer<float> c(size.m * size.n);
  from_floats<ThreeProducts, B><<<dim3(tiles(size.m, 64), tiles(size.n, 64)), 1>>>(a.data(), b.data(), c.data(), size);
  const auto factor = [](float value) { return ThreeProducts ? value : float(__nv_tf32(value)); };
  expect::equal(size.label(name), c, size.n, [&](int i, int j) {
    return expect::sum(0, size.k, [&](int p) { return factor(a(i, p)) * factor(b(p, j)); });
  });
}

int main() {
  const std::initializer_list<Size> sizes{{144, 80, 48}, {16, 32, 656}, {67, 35, 77}};
  test_product<Tiling{128, 64, 64}, __nv_bfloat16>("bf16", sizes);
  test_product<Tiling{64, 64, 32}, __half, __half, __half>("f16 sums", {{72, 80, 200}, {67, 35, 77}});
  test_product<Tiling{64, 64, 32}, __nv_tf32>("tf32", sizes);
  test_product<Tiling{64, 64, 16, by_columns, by_rows}, __nv_tf32>("tf32, columns by rows", sizes);
  test_product<Tiling{128, 64, 128}, int8_t, int8_t, int>("int8", sizes);
  test_product<Tiling{64, 64, 32, by_columns, by_rows}, int8_t, int8_t, int>("int8, columns by rows", sizes);
  test_product<Tiling{128, 256, 64}, int8_t, int8_t, int>("int8, 256 wide", {{144, 272, 160}});
  test_product<Tiling{16, 64, 64}, uint8_t, int8_t, int>("uint8 by int8", sizes);
  test_product<Tiling{16, 64, 64}, uint8_t, int8_t, int>("bytes from every offset in a vector", {{19, 35, 211}});

  for (const Size size : {Size{72, 68, 164}, Size{67, 35, 77}}) {
    for (const bool first_is_long : {true, false}) {
      test_from_floats<false, by_columns>("rounded to tf32", size, first_is_long);
      test_from_floats<true, by_columns>("three tf32 products", size, first_is_long);
      test_from_floats<true, by_rows>("three tf32 products, rows by rows", size, first_is_long);
    }
  }
  return expect::finish("element_types");
}
