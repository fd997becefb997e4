// Each array on its own may start anywhere and have rows of any length, and no bit of a result depends on that.
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

#include <array>
#include <cstdint>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
using bf16 = __nv_bfloat16;
using expect::Buffer;
using expect::label;

template <int Rows, int Columns, class T>
__tile__ auto tiles_of(T* matrix, int rows, int columns) {
  return ct::partition_view{ct::tensor_span{matrix, ct::extents{rows, columns}}, ct::shape<Rows, Columns>{}};
}

/// In place, and twice: the second round reads what a neighbouring lane may have stored.
template <class T>
__tile_global__ void add_twice(T* x, const T* y, int rows, int columns) {
  const int j = ct::bid().x;
  for (int round = 0; round < 2; ++round) {
    const auto sum =
        tiles_of<16, 128>(x, rows, columns).load_masked(0, j) + tiles_of<16, 128>(y, rows, columns).load_masked(0, j);
    tiles_of<16, 128>(x, rows, columns).store_masked(sum, 0, j);
  }
}

template <class T>
void test_elements(const char* type) {
  constexpr int kRows = 9;
  for (const auto [columns, x_shift, y_shift] :
       {std::array<int, 3>{144, 0, 0}, {144, 1, 0}, {144, 0, 3}, {141, 0, 0}, {3, 2, 1}}) {
    const auto first = expect::integers(kRows * columns, 1, 0, 40),
               second = expect::integers(kRows * columns, 2, 0, 40);
    const Buffer<T> x(first, x_shift), y(second, y_shift);
    add_twice<<<2, 1>>>(x.data(), y.data(), kRows, columns);
    expect::equal(label("%s, %d columns, shifted by %d and %d", type, columns, x_shift, y_shift), x, columns,
                  [&](int r, int c) { return first[r * columns + c] + 2 * second[r * columns + c]; });
  }
}

/// A light loop, which loads ahead.
template <class T>
__tile_global__ void row_sums(const T* __restrict__ x, float* __restrict__ sums, int columns) {
  auto partial = ct::zeros<ct::tile<float, ct::shape<4, 512>>>();
  for (int j : ct::irange(0, ct::ceildiv(columns, 512)))
    partial = partial + ct::element_cast<float>(tiles_of<4, 512>(x, 4, columns).load_masked(0, j)) / 7.0f;
  tiles_of<4, 1>(sums, 4, 1).store(ct::sum<1>(partial), 0, 0);
}

/// Its operands come by TMA, and it rounds otherwise once the launcher has found the scale to be moderate.
__tile_global__ void softmax_sums(const bf16* __restrict__ q, const bf16* __restrict__ k, float* __restrict__ sums,
                                  int keys, float scale) {
  using Scores = ct::tile<float, ct::shape<64, 64>>;
  const auto queries = tiles_of<64, 32>(q, 64, 32).load(0, 0);
  auto total = ct::zeros<ct::tile<float, ct::shape<64, 1>>>();
  for (int j : ct::irange(0, keys / 64)) {
    const auto scores =
        ct::mma(queries, ct::transpose(tiles_of<64, 32>(k, keys, 32).load(j, 0)), ct::zeros<Scores>()) * scale;
    total = total + ct::sum<1>(ct::exp(scores - ct::reduce_max<1>(scores)));
  }
  tiles_of<64, 1>(sums, 64, 1).store(total, 0, 0);
}

template <class T>
void test_row_sums(const char* type) {
  constexpr int kColumns = 2600;
  const auto values = expect::integers(4 * kColumns, 3, 0, 250);
  const Buffer<T> aligned(values), shifted(values, 1);
  const Buffer<float> first(4), second(4);
  row_sums<<<1, 1>>>(aligned.data(), first.data(), kColumns);
  row_sums<<<1, 1>>>(shifted.data(), second.data(), kColumns);
  expect::within(label("sums of %s", type), first, 1, 0.5, [&](int r, int) {
    return expect::sum(0, kColumns, [&](int c) { return values[r * kColumns + c] / 7; });
  });
  expect::equal(label("sums of shifted %s", type), second, first.read("sums"));
}

void test_softmax_sums() {
  constexpr int kKeys = 128;
  const auto values = expect::integers(kKeys * 32, 4);
  const Buffer<bf16> queries(expect::integers(64 * 32, 8)), aligned(values), shifted(values, 1);
  const Buffer<float> first(64), second(64);
  softmax_sums<<<1, 1>>>(queries.data(), aligned.data(), first.data(), kKeys, 0.07f);
  softmax_sums<<<1, 1>>>(queries.data(), shifted.data(), second.data(), kKeys, 0.07f);
  expect::equal("sums without TMA", second, first.read("sums"));
}

/// The results of the batches lie `gap` elements apart. A positive `FixedN` replaces `n`.
template <int TN, int FixedN>
__tile_global__ void products(const bf16* __restrict__ a, const bf16* __restrict__ b, const bf16* __restrict__ bias,
                              bf16* __restrict__ c, int m, int n, int gap) {
  if constexpr (FixedN > 0) n = FixedN;
  const int j = ct::bid().x, batch = ct::bid().y;
  auto sum = ct::zeros<ct::tile<float, ct::shape<64, TN>>>();
  for (int step : ct::irange(0, 2)) {
    sum = ct::mma(tiles_of<64, 32>(a, m, 64).load_masked(0, step),
                  ct::transpose(tiles_of<TN, 32>(b, n, 64).load_masked(j, step)), sum);
  }
  sum = sum + ct::element_cast<float>(tiles_of<1, TN>(bias, 1, n).load_masked(0, j));
  tiles_of<64, TN>(c + batch * gap, m, n).store_masked(ct::element_cast<bf16>(sum), 0, j);
}

template <int TN, int FixedN = 0>
void test_products(int n, int spare, int bias_shift, int c_shift) {
  constexpr int kM = 50, kK = 64;
  const int gap = kM * n + spare;
  const auto left = expect::integers(kM * kK, 5, -1, 1), right = expect::integers(n * kK, 6),
             added = expect::integers(n, 7);
  const Buffer<bf16> a(left), b(right), bias(added, bias_shift), c(2 * gap, c_shift);
  products<TN, FixedN><<<dim3((n + TN - 1) / TN, 2), 1>>>(a.data(), b.data(), bias.data(), c.data(), kM, n, gap);
  expect::equal(
      label("%d columns, %d spare, shifted by %d and %d", n, spare, bias_shift, c_shift), c, gap, [&](int, int i) {
        if (i >= kM * n) return expect::untouched;
        return added[i % n] + expect::sum(0, kK, [&](int k) { return left[i / n * kK + k] * right[i % n * kK + k]; });
      });
}

int main() {
  test_elements<uint8_t>("u8");
  test_elements<bf16>("bf16");
  test_elements<float>("float");
  test_row_sums<bf16>("bf16");
  test_row_sums<float>("float");
  test_softmax_sums();
  test_products<128>(136, 0, 0, 0);
  test_products<128>(136, 0, 1, 0);
  test_products<128>(136, 3, 0, 0);
  test_products<128>(136, 0, 0, 5);
  test_products<128>(141, 0, 0, 0);
  test_products<88, 101>(101, 0, 0, 0);
  return expect::finish("unaligned");
}
