// c[m, n] += a[m, k] * b[n, k]^T, from bf16 to float, for a small result and a long k. Too few tiles of c would leave
// most of the GPU idle, so the blocks along z each take a share of k. They add their sums to c in any order, so the
// last bits can differ from run to run.
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

#include "support.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

constexpr int TM = 64, TN = 128, TK = 64;

__tile_global__ void split_k_matmul(const bf16* __restrict__ a, const bf16* __restrict__ b, float* __restrict__ c,
                                    int m, int n, int k) {
  ct::partition_view a_tiles{ct::tensor_span{a, ct::extents{m, k}}, ct::shape<TM, TK>{}};
  ct::partition_view b_tiles{ct::tensor_span{b, ct::extents{n, k}}, ct::shape<TN, TK>{}};
  int i = ct::bid().x, j = ct::bid().y, split = ct::bid().z, splits = ct::num_blocks().z;
  int steps = ct::ceildiv(k, TK), share = ct::ceildiv(steps, splits);

  auto acc = ct::zeros<ct::tile<float, ct::shape<TM, TN>>>();
  for (int step : ct::irange(split * share, ct::min((split + 1) * share, steps))) {
    auto a_tile = a_tiles.load_masked(i, step);
    auto b_tile = b_tiles.load_masked(j, step);
    acc = ct::mma(a_tile, ct::transpose(b_tile), acc);
  }
  tx::atomic_add_at(ct::tensor_span{c, ct::extents{m, n}}, acc, i * TM, j * TN);
}

int main() {
  const int m = 40, n = 136, k = 1320;
  const auto a = random_values<bf16>(m * k), b = random_values<bf16>(n * k);
  auto expected = random_values<float>(m * n);
  DeviceArray<bf16> device_a(a), device_b(b);
  DeviceArray<float> device_c(expected);
  // The product is added twice: in a few long shares, and in so many that the last is empty.
  for (const int splits : {3, 8}) {
    const dim3 grid((m + TM - 1) / TM, (n + TN - 1) / TN, splits);
    split_k_matmul<<<grid, 1>>>(device_a.data(), device_b.data(), device_c.data(), m, n, k);
  }

  for (int i = 0; i < m; ++i) {
    for (int j = 0; j < n; ++j) {
      for (int p = 0; p < k; ++p) expected[i * n + j] += 2 * float(a[i * k + p]) * float(b[j * k + p]);
    }
  }
  return compare("split_k_matmul", device_c.read(), expected, 1e-3f, 0);
}
