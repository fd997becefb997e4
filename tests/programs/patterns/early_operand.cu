// An operand that is loaded ahead of a loop, whose waits and fences serve it only if the loop runs.
#include <cuda_fp16.h>
#include <cuda_tile.h>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
using expect::Buffer;
constexpr int kSide = 64, kSize = kSide * kSide, kBlocks = 6;

template <class T>
__tile__ auto squares_of(T* data) {
  return ct::partition_view{ct::tensor_span{data, ct::shape<kBlocks * kSide, kSide>{}}, ct::shape<kSide, kSide>{}};
}

// Block n gives the sum of a[n] * b[i] for i below n, and perhaps adds a[n] * a[n].
template <bool AddsSquare, bool HasProducer>
[[cutile::hint(0, warp_specialize = HasProducer)]]
__tile_global__ void sum_below(const __half* __restrict__ a, const __half* __restrict__ b, float* __restrict__ out) {
  const int n = ct::bid().x;
  auto left = squares_of(a).load(n, 0);
  auto acc = ct::zeros<ct::tile<float, ct::shape<kSide, kSide>>>();
  for (int i : ct::irange(0, n)) acc = ct::mma(left, squares_of(b).load(i, 0), acc);
  if constexpr (AddsSquare) acc = ct::mma(left, left, acc);
  squares_of(out).store(acc, n, 0);
}

template <bool AddsSquare, bool HasProducer>
void test(int skew) {
  const auto a = expect::integers(kBlocks * kSize, 1), b = expect::integers(kBlocks * kSize, 2);
  Buffer<__half> da(a, skew), db(b, skew);
  Buffer<float> out(kBlocks * kSize);
  sum_below<AddsSquare, HasProducer><<<kBlocks>>>(da.data(), db.data(), out.data());
  const auto label = expect::label("square %d, producer %d, skew %d", AddsSquare, HasProducer, skew);
  expect::equal(label, out, kSide, [&](int row, int column) {
    const int n = row / kSide;
    return expect::sum(0, (n + AddsSquare) * kSide, [&](int step) {
      return a[row * kSide + step % kSide] * (step < n * kSide ? b : a)[step * kSide + column];
    });
  });
}

int main() {
  for (const int skew : {0, 1}) {
    test<false, false>(skew);
    test<true, false>(skew);
  }
  test<true, true>(0);
  return expect::finish("early_operand");
}
