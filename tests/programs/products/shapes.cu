// Products with operands in either order, few rows, ragged sizes, batches, and few or no iterations.
#include "plain_product.h"

using enum Order;

// Both arrays are [batch, rows, columns]; the batch is an axis of the span.
template <int TB, int TM, int TN, int TK>
__tile_global__ void batched(const __half* __restrict__ a, const __half* __restrict__ b, float* __restrict__ c,
                             int batch, Size size) {
  ct::partition_view a_tiles{ct::tensor_span{a, ct::extents{batch, size.m, size.k}}, ct::shape<TB, TM, TK>{}};
  ct::partition_view b_tiles{ct::tensor_span{b, ct::extents{batch, size.k, size.n}}, ct::shape<TB, TK, TN>{}};
  ct::partition_view c_tiles{ct::tensor_span{c, ct::extents{batch, size.m, size.n}}, ct::shape<TB, TM, TN>{}};
  auto [i, j, group] = ct::bid();
  auto acc = ct::zeros<ct::tile<float, ct::shape<TB, TM, TN>>>();
  for (int step : ct::irange(0, ct::ceildiv(size.k, TK))) {
    acc = ct::mma(a_tiles.load_masked(group, i, step), b_tiles.load_masked(group, step, j), acc);
  }
  c_tiles.store_masked(acc, group, i, j);
}

// The same arrays, through pointers that depend on the block. A tile must not reach into the next matrix.
template <int TM, int TN, int TK>
__tile_global__ void batched_by_pointer(const __half* __restrict__ a, const __half* __restrict__ b,
                                        float* __restrict__ c, int /*batch*/, Size size) {
  int i = ct::bid().x, j = ct::bid().y, item = ct::bid().z;
  auto a_tiles = tiles_of<TM, TK>(a + item * size.m * size.k, size.m, size.k);
  auto b_tiles = tiles_of<TK, TN>(b + item * size.k * size.n, size.k, size.n);
  auto acc = zero_sums<TM, TN>();
  for (int step : ct::irange(0, ct::ceildiv(size.k, TK))) {
    acc = ct::mma(a_tiles.load_masked(i, step), b_tiles.load_masked(step, j), acc);
  }
  tiles_of<TM, TN>(c + item * size.m * size.n, size.m, size.n).store_masked(acc, i, j);
}

void test_batch(const char* name, auto kernel, dim3 tile, int batch) {
  for (const Size size : {Size{72, 40, 136}, Size{13, 67, 21}}) {
    const Matrix<__half> a(batch * size.m, size.k, 1), b(batch * size.k, size.n, 2);
    const expect::Buffer<float> c(batch * size.m * size.n);
    const dim3 grid(tiles(size.m, tile.x), tiles(size.n, tile.y), tiles(batch, tile.z));
    kernel<<<grid, 1>>>(a.data(), b.data(), c.data(), batch, size);
    expect::equal(size.label(name), c, size.n, [&](int row, int j) {
      return expect::sum(0, size.k, [&](int p) { return a(row, p) * b(row / size.m * size.k + p, j); });
    });
  }
}

// Blocks are numbered along one axis, and walk down groups of two rows of tiles.
template <int TM, int TN, int TK>
[[cutile::hint(900, num_cta_in_cga = 2)]]
__tile_global__ void paired(const __half* __restrict__ a, const __half* __restrict__ b, __half* __restrict__ c,
                            Size size) {
  int block = ct::bid().x, down = ct::ceildiv(size.m, TM), across = ct::ceildiv(size.n, TN);
  int first = block / (2 * across) * 2, rows = ct::min(down - first, 2), within = block % (2 * across);
  int i = first + within % rows, j = within / rows;
  auto acc = zero_sums<TM, TN>();
  for (int step : ct::irange(0, ct::ceildiv(size.k, TK))) {
    acc = ct::mma(load_tile<TM, TK>(a, size.m, size.k, i, step),
                  load_tile<TK, TN, by_columns>(b, size.k, size.n, step, j), acc);
  }
  tiles_of<TM, TN>(c, size.m, size.n).store_masked(ct::element_cast<__half>(acc), i, j);
}

void test_paired(Size size) {
  const Matrix<__half> a(size.m, size.k, 1), b(size.k, size.n, 2, by_columns);
  const expect::Buffer<__half> c(size.m * size.n);
  paired<128, 64, 64><<<tiles(size.m, 128) * tiles(size.n, 64), 1>>>(a.data(), b.data(), c.data(), size);
  expect::equal(size.label("paired"), c, size.n, [&](int i, int j) { return dot(a, b, i, j, size.k); });
}

int main() {
  // Nine blocks; more iterations than stages; one iteration; none; nothing aligned; the same with inner tiles.
  const std::initializer_list<Size> sizes{{136, 136, 72}, {64, 24, 584}, {72, 64, 8},
                                          {72, 64, 0},    {67, 35, 77},  {139, 141, 143}};
  test_product<Tiling{64, 64, 64, by_rows, by_columns}, __half>("rows by columns", sizes);
  test_product<Tiling{64, 64, 32, by_rows, by_rows}, __half>("rows by rows", sizes);
  test_product<Tiling{128, 64, 64, by_columns, by_columns}, __half>("columns by columns", sizes);
  test_product<Tiling{64, 128, 16, by_columns, by_rows}, __half>("columns by rows", sizes);
  test_product<Tiling{128, 176, 64}, __half>("176 wide", {{136, 184, 72}, {20, 177, 72}});

  test_product<Tiling{1, 128, 64}, __half>("1 row", {{1, 264, 328}, {3, 131, 77}});
  test_product<Tiling{128, 1, 64}, __half>("1 column", {{264, 1, 328}, {131, 3, 77}});
  test_product<Tiling{64, 128, 32}, float>("floats along k", {{72, 136, 72}, {67, 35, 77}});
  test_product<Tiling{20, 44, 12}, float>("floats in odd tiles", {{24, 48, 28}, {21, 45, 13}});
  test_product<Tiling{4, 64, 128, by_rows, by_rows}, __half>("4 rows", {{4, 136, 328}, {3, 67, 77}});
  test_product<Tiling{8, 128, 64}, __half>("8 rows", {{8, 264, 328}, {1, 131, 72}});
  test_product<Tiling{16, 64, 64}, __half>("16 rows", {{16, 584, 200}, {4, 72, 584}, {17, 67, 77}});
  test_product<Tiling{24, 128, 32, by_columns, by_rows}, __half>("24 rows", {{24, 136, 200}, {40, 72, 32}});

  test_batch("batch as an axis", batched<1, 64, 64, 64>, dim3(64, 64, 1), 5);
  test_batch("two matrices in a tile", batched<2, 32, 32, 32>, dim3(32, 32, 2), 3);
  test_batch("three large ones", batched<3, 64, 64, 64>, dim3(64, 64, 3), 4);
  test_batch("four small ones", batched<4, 16, 16, 16>, dim3(16, 16, 4), 5);
  test_batch("batch by pointer", batched_by_pointer<64, 64, 64>, dim3(64, 64, 1), 5);
  for (const Size size : {Size{264, 136, 72}, Size{136, 72, 328}, Size{8, 8, 64}, Size{136, 8, 0}}) test_paired(size);
  return expect::finish("shapes");
}
