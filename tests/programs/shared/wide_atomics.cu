// Atomic additions that are made as vectors or by TMA reach each element once, at any alignment and at the array's
// ends.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;
using expect::Buffer;

constexpr int kBlocks = 3, kStart = 2;

// All blocks add the same rows, which the table names, to the same place.
template <class E>
__tile_global__ void add_rows(const E* __restrict__ rows, const int* __restrict__ places, E* __restrict__ out,
                              int width) {
  const auto column = tx::arange<256, 1, 2>();
  const auto terms = tx::load_at<ct::shape<4, 256>>(tx::span<const E, 2>{rows, 4, width}, 0, 0);
  ct::atomic_add_masked<ct::memory_order::relaxed>(out + ct::load(places + tx::arange<4, 0, 2>()) * width + column,
                                                   terms, column < width);
}

template <class E>
void test_rows(const char* name) {
  const std::vector<double> places{2, 0, 2, 1};
  for (const auto [width, skipped] : {std::pair{256, 0}, {200, 0}, {203, 0}, {200, 1}}) {
    const auto terms = expect::integers(4 * width, 1, -9, 9);
    std::vector<double> want(skipped + 3 * width + 8, kStart);
    const Buffer<E> rows(terms), out(want);
    const Buffer<int> table(places);
    add_rows<E><<<kBlocks, 1>>>(rows.data(), table.data(), out.data() + skipped, width);
    for (int i = 0; i < 4 * width; ++i)
      want[skipped + int(places[i / width]) * width + i % width] += kBlocks * terms[i];
    expect::equal(expect::label("%s, width %d from %d", name, width, skipped), out, want);
  }
}

// Each block takes a part of K, and each iteration a band of rows.
__tile_global__ void add_products(const __half* __restrict__ a, const __half* __restrict__ b, float* __restrict__ c,
                                  int m, int n) {
  const int k = ct::bid().x * 32;
  const auto right = tx::load_at<ct::shape<64, 32>>(tx::span<const __half, 2>{b, n, kBlocks * 32}, 0, k);
  for (int row : ct::irange(0, m, 64)) {
    const auto left = tx::load_at<ct::shape<64, 32>>(tx::span<const __half, 2>{a, m, kBlocks * 32}, row, k);
    const auto product = ct::mma(left, ct::transpose(right), ct::zeros<ct::tile<float, ct::shape<64, 64>>>());
    tx::atomic_add_at(tx::span<float, 2>{c, m, n}, product, row, 0);
  }
}

void test_products() {
  constexpr int kRows = 150, kDepth = kBlocks * 32;
  for (const auto [n, skipped] : {std::pair{64, 0}, {52, 0}, {51, 0}, {64, 1}}) {
    const auto left = expect::integers(kRows * kDepth, 1, -3, 3), right = expect::integers(n * kDepth, 2, -3, 3);
    std::vector<double> want(skipped + kRows * n + 8, kStart);
    const Buffer<__half> a(left), b(right);
    const Buffer<float> c(want);
    add_products<<<kBlocks, 1>>>(a.data(), b.data(), c.data() + skipped, kRows, n);
    for (int i = 0; i < kRows * n; ++i) {
      for (int k = 0; k < kDepth; ++k) want[skipped + i] += left[i / n * kDepth + k] * right[i % n * kDepth + k];
    }
    expect::equal(expect::label("products, width %d from %d", n, skipped), c, want);
  }
}

int main() {
  test_rows<float>("float");
  test_rows<__half>("half");
  test_rows<__nv_bfloat16>("bfloat16");
  test_products();
  return expect::finish("wide_atomics");
}
