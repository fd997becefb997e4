// Loops that follow one another and call their tiles by the same names.
#include <cuda_fp16.h>
#include <cuda_tile.h>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
using expect::Buffer;
constexpr int kSide = 64;

template <class T>
__tile__ auto squares_of(T* data, int count) {
  return ct::partition_view{ct::tensor_span{data, ct::extents{count * kSide, kSide}}, ct::shape<kSide, kSide>{}};
}

// The sum of a[i] * b[i] for i below `middle`, plus that of b[i] * a[i] for the others. Each block has its own middle.
[[cutile::hint(0, warp_specialize = false)]]
__tile_global__ void swap_halfway(const __half* __restrict__ a, const __half* __restrict__ b, float* __restrict__ out,
                                  int count) {
  const int middle = ct::bid().x;
  auto acc = ct::zeros<ct::tile<float, ct::shape<kSide, kSide>>>();
  for (int i : ct::irange(0, middle)) {
    auto left = squares_of(a, count).load(i, 0), right = squares_of(b, count).load(i, 0);
    acc = ct::mma(left, right, acc);
  }
  for (int i : ct::irange(middle, count)) {
    auto left = squares_of(b, count).load(i, 0), right = squares_of(a, count).load(i, 0);
    acc = ct::mma(left, right, acc);
  }
  squares_of(out, count + 1).store(acc, middle, 0);
}

int main() {
  constexpr int count = 4, size = kSide * kSide;
  const auto a = expect::integers(count * size, 1), b = expect::integers(count * size, 2);
  Buffer<__half> da(a), db(b);
  Buffer<float> out((count + 1) * size);
  swap_halfway<<<count + 1>>>(da.data(), db.data(), out.data(), count);
  expect::equal("swapped halfway", out, kSide, [&](int row, int column) {
    return expect::sum(0, count * kSide, [&](int step) {
      const int i = step / kSide, k = step % kSide;
      const auto &left = i < row / kSide ? a : b, &right = i < row / kSide ? b : a;
      return left[i * size + row % kSide * kSide + k] * right[i * size + k * kSide + column];
    });
  });
  return expect::finish("successive_loops");
}
