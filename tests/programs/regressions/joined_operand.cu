// An operand that is joined from two tiles, with rows that do not fill its layout. Reading it must stay inside its
// buffer.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

__tile_global__ void multiply(const __half* a, const __half* b, float* c, int steps) {
  const tx::span<const __half, 2> left{a, 36, 32}, right{b, 32 * steps, 32};
  auto joined = ct::cat<0>(tx::load_at<ct::shape<8, 32>>(left, 0, 0), tx::load_at<ct::shape<28, 32>>(left, 8, 0));
  auto acc = ct::zeros<ct::tile<float, ct::shape<36, 32>>>();
  for (const int step : ct::irange(0, steps))
    acc = ct::mma(joined, tx::load_at<ct::shape<32, 32>>(right, 32 * step, 0), acc);
  tx::store_at(tx::span<float, 2>{c, 36, 32}, acc, 0, 0);
}

int main() {
  const auto a = expect::integers(36 * 32, 1), b = expect::integers(64 * 32, 2);
  expect::Buffer<__half> da(a), db(b);
  expect::Buffer<float> c(36 * 32);
  multiply<<<1>>>(da.data(), db.data(), c.data(), 2);
  expect::equal("product", c, 32, [&](int row, int column) {
    return expect::sum(0, 64, [&](int k) { return a[row * 32 + k % 32] * b[k * 32 + column]; });
  });
  return expect::finish("joined_operand");
}
