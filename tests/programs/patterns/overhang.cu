// Accesses without a mask that overhang an array of constant lengths are cut off, as if they had one.
#include <cuda_fp16.h>
#include <cuda_tile.h>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
using expect::Buffer;
constexpr int kGroups = 3, kRows = 3, kDepth = 104, kColumns = 64;

// For each group, a few rows times one matrix. The tiles have more rows, and more depth, than the arrays.
__tile_global__ void project(const __half* __restrict__ a, const __half* __restrict__ b, float* __restrict__ c) {
  ct::partition_view a_tiles{ct::tensor_span{a, ct::extents{kGroups, kRows, kDepth}}, ct::shape<1, 8, 64>{}};
  ct::partition_view b_tiles{ct::tensor_span{b, ct::shape<kDepth, kColumns>{}}, ct::shape<64, kColumns>{}};
  ct::partition_view c_tiles{ct::tensor_span{c, ct::extents{kGroups, kRows, kColumns}}, ct::shape<1, 8, kColumns>{}};
  const int group = ct::bid().x;
  auto acc = ct::zeros<ct::tile<float, ct::shape<8, kColumns>>>();
  for (int step : ct::irange(0, 2))
    acc = ct::mma(ct::reshape<ct::shape<8, 64>>(a_tiles.load(group, 0, step)), b_tiles.load(step, 0), acc);
  c_tiles.store(ct::reshape<ct::shape<1, 8, kColumns>>(acc), group, 0, 0);
}

int main() {
#ifdef TILE2CU_REFERENCE
  return 77;  // The reference holds programs to the language's rule.
#endif
  const auto a = expect::integers(kGroups * kRows * kDepth, 1), b = expect::integers(kDepth * kColumns, 2);
  Buffer<__half> da(a), db(b);
  Buffer<float> c(kGroups * kRows * kColumns);
  project<<<kGroups>>>(da.data(), db.data(), c.data());
  expect::equal("projected", c, kColumns, [&](int row, int column) {
    return expect::sum(0, kDepth, [&](int k) { return a[row * kDepth + k] * b[k * kColumns + column]; });
  });
  return expect::finish("overhang");
}
