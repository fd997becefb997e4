// Hints for the cache change no value, on any path that an access may take.
// nvcc compiles this cleanly.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace tx = tile2cu;
using expect::Buffer;

template <class E, int Tile>
__tile_global__ void copy(const E* __restrict__ in, E* __restrict__ out, int n, int stride) {
  tx::shared<E, ct::shape<Tile>> passed;
  [[cutile::hint(0, eviction = tx::evict::first)]]
  for (const int first : ct::irange(0, n, Tile)) {
    const auto at = tx::arange<Tile>(first);
    passed.store(tx::load_at<ct::shape<Tile>>(tx::span<const E, 1>{in, n}, first));
    [[cutile::hint(0, eviction = tx::evict::last)]]
    const auto spaced = ct::load_masked(in + at * stride, at * stride < n, E{1});
    tx::store_at(tx::span<E, 1>{out, n}, ct::element_cast<E>(passed.load() + spaced), first);
    ct::store_masked(out + n + at * stride, spaced, at * stride < n);
  }
}

template <class E, int Tile>
void test_copy(int n, int shift) {
  const auto x = expect::integers(n, 1, 0, 50);
  const Buffer<E> in(x, shift), out(2 * n, shift);
  copy<E, Tile><<<1, 1>>>(in.data(), out.data(), n, 3);
  expect::equal(expect::label("%d elements in tiles of %d", n, Tile), out, n, [&](int half, int i) {
    return half ? (i % 3 ? expect::untouched : x[i]) : x[i] + (3 * i < n ? x[3 * i] : 1);
  });
}

__tile_global__ void multiply(const __half* __restrict__ a, const __half* __restrict__ b, float* __restrict__ c,
                              int k) {
  auto sum = ct::zeros<ct::tile<float, ct::shape<64, 64>>>();
  for (const int first : ct::irange(0, k, 32)) {
    [[cutile::hint(0, eviction = tx::evict::last)]]
    const auto left = tx::load_at<ct::shape<64, 32>>(tx::span<const __half, 2>{a, 64, k}, 0, first);
    [[cutile::hint(0, eviction = tx::evict::first)]]
    const auto right = tx::load_at<ct::shape<32, 64>>(tx::span<const __half, 2>{b, k, 64}, first, 0);
    sum = ct::mma(left, right, sum);
  }
  tx::store_at(tx::span<float, 2>{c, 64, 64}, sum, 0, 0);
}

void test_multiply() {
  const auto x = expect::integers(64 * 96, 2), y = expect::integers(96 * 64, 3);
  const Buffer<__half> a(x), b(y);
  const Buffer<float> c(64 * 64);
  multiply<<<1, 1>>>(a.data(), b.data(), c.data(), 96);
  expect::equal("product", c, 64,
                [&](int i, int j) { return expect::sum(0, 96, [&](int k) { return x[i * 96 + k] * y[k * 64 + j]; }); });
}

int main() {
  test_copy<float, 1024>(2500, 0);
  test_copy<float, 1024>(2501, 1);
  test_copy<uint8_t, 512>(1111, 0);
  test_copy<short, 64>(200, 0);
  test_multiply();
  return expect::finish("evictions");
}
