// Loops of products whose operands come by different ways.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
using expect::Buffer;
constexpr int kSide = 64, kSize = kSide * kSide, kCount = 7;
using Square = ct::shape<kSide, kSide>;
using Sums = ct::tile<float, Square>;

template <class T>
__tile__ auto squares_of(T* data, int count) {
  return ct::partition_view{ct::tensor_span{data, ct::extents{count * kSide, kSide}}, Square{}};
}

// The next cp.async starts between a wgmma and its wait. TMA's stage is free only after the wait.
__tile_global__ void tma_beside_copies(const __half* __restrict__ a, const __half* __restrict__ b,
                                       float* __restrict__ out, int count) {
  auto acc = ct::zeros<Sums>();
  for (int i : ct::irange(0, count)) {
    ct::tile<__half, Square> left;
    [[cutile::hint(0, allow_tma = false)]] left = squares_of(a, count).load(i, 0);
    acc = ct::mma(left, squares_of(b, count).load(i, 0), acc);
  }
  squares_of(out, 1).store(acc, 0, 0);
}

int main() {
  const auto a = expect::integers(kCount * kSize, 1), b = expect::integers(kCount * kSize, 2);
  const Buffer<__half> device_a(a), device_b(b);
  const auto product = [&](int row, int column) {
    return expect::sum(0, kCount * kSide,
                       [&](int k) { return a[k / kSide * kSize + row * kSide + k % kSide] * b[k * kSide + column]; });
  };

  const Buffer<float> out(kSize);
  tma_beside_copies<<<1>>>(device_a.data(), device_b.data(), out.data(), kCount);
  expect::equal("TMA beside copies", out, kSide, product);
  return expect::finish("pipelines");
}
