// Blocks that update their own parts of one array.
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;
using expect::Buffer;
constexpr int kLength = 258, kBlocks = 4;

// A halo that is widened to whole vectors would take in elements that the next block writes.
__tile_global__ void differences_in_place(float* data, int count) {
  const tx::span<float, 1> all{data, count};
  const int first = ct::bid().x * kLength;
  const auto own = tx::load_at<ct::shape<kLength>>(all, first);
  using Window = ct::shape<kLength - 1>;
  tx::store_at(all, tx::window<Window>(own, 1) - tx::window<Window>(own, 0), first);
}

int main() {
  const auto numbers = expect::integers(kLength * kBlocks, 1, -99, 99);
  const Buffer<float> data(numbers);
  differences_in_place<<<kBlocks>>>(data.data(), kLength * kBlocks);
  expect::equal("differences in place", data, kLength, [&](int block, int i) {
    const double* own = &numbers[size_t{kLength} * block];
    return i + 1 < kLength ? own[i + 1] - own[i] : own[i];
  });
  return expect::finish("memory_order");
}
