// A product in which a pair of blocks takes several tiles, and the last of a column alone.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include "../../examples/support.h"

namespace tx = tile2cu;

constexpr int kTile = 128, kDepth = 64, kRows = 3 * kTile, kColumns = 3 * kTile, kTerms = 2 * kDepth;

[[cutile::hint(0, stages = 3, num_cta_in_cga = 2)]]
__tile_global__ void many_tiles(const __half* __restrict__ a, const __half* __restrict__ b, float* __restrict__ c,
                                int terms) {
  const int row = ct::bid().x * kTile, column = ct::bid().y * kTile;
  ct::tile<float, ct::shape<kTile, kTile>> acc{};
  for (int k : ct::irange(0, terms, kDepth)) {
    const auto left = tx::load_at<ct::shape<kTile, kDepth>>(tx::span<const __half, 2>{a, kRows, terms}, row, k);
    const auto right = tx::load_at<ct::shape<kTile, kDepth>>(tx::span<const __half, 2>{b, kColumns, terms}, column, k);
    acc = ct::mma(left, ct::transpose(right), acc);
  }
  tx::store_at(tx::span<float, 2>{c, kRows, kColumns}, acc, row, column);
}

int main() {
  const DeviceArray<__half> a(std::vector<__half>(kRows * kTerms, 1.0F)),
      b(std::vector<__half>(kColumns * kTerms, 2.0F));
  const DeviceArray<float> c(kRows * kColumns);
  for (const int rows : {1, kRows / kTile})
    many_tiles<<<dim3(rows, kColumns / kTile), 1>>>(a.data(), b.data(), c.data(), kTerms);
  return compare("many_tiles", c.read(), std::vector<float>(kRows * kColumns, 2.0F * kTerms), 0, 0);
}
