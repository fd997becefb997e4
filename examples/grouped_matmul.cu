// The product of a mixture-of-experts layer, in bf16 with float sums. The rows of a[m, k] come in groups, and group g
// is multiplied by its own b[g][n, k]^T. The groups' sizes are in device memory, where the host need not see them.
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

#include <numeric>

#include "support.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

constexpr int TM = 128, TN = 128, TK = 64;

__tile_global__ void grouped_matmul(const bf16* __restrict__ a, const bf16* __restrict__ b, bf16* __restrict__ c,
                                    const int* __restrict__ group_sizes, int groups, int m, int n, int k) {
  // Skip whole groups until this block's tile lies in the next one.
  int group = 0, group_start = 0, tile = ct::bid().x;
  while (group < groups && tile * TM >= group_sizes[group]) {
    tile -= ct::ceildiv(group_sizes[group], TM);
    group_start += group_sizes[group];
    ++group;
  }
  if (group == groups) return;
  int row = group_start + tile * TM, column = ct::bid().y * TN;

  auto acc = ct::zeros<ct::tile<float, ct::shape<TM, TN>>>();
  for (int p : ct::irange(0, k, TK)) {
    auto a_tile = tx::load_at<ct::shape<TM, TK>>(ct::tensor_span{a, ct::extents{m, k}}, row, p);
    auto b_tile = tx::load_at<ct::shape<TN, TK>>(ct::tensor_span{b, ct::extents{groups, n, k}}, group, column, p);
    acc = ct::mma(a_tile, ct::transpose(b_tile), acc);
  }
  // The tile may reach into the next group, so the span ends where this one does.
  ct::tensor_span up_to_group_end{c, ct::extents{group_start + group_sizes[group], n}};
  tx::store_at(up_to_group_end, ct::element_cast<bf16>(acc), row, column);
}

int main() {
  const std::vector<int> sizes{150, 0, 1, 128, 37};
  const int groups = int(sizes.size()), m = std::reduce(sizes.begin(), sizes.end()), n = 136, k = 392;
  const auto a = random_values<bf16>(m * k), b = random_values<bf16>(groups * n * k);
  DeviceArray<bf16> device_a(a), device_b(b), device_c(m * n);
  DeviceArray<int> device_sizes(sizes);
  // Enough blocks for any sizes: each group has at most one partial tile.
  const dim3 grid(m / TM + groups, (n + TN - 1) / TN);
  grouped_matmul<<<grid, 1>>>(device_a.data(), device_b.data(), device_c.data(), device_sizes.data(), groups, m, n, k);

  std::vector<float> expected(m * n);
  for (int group = 0, i = 0; group < groups; ++group) {
    for (const int end = i + sizes[group]; i < end; ++i) {
      for (int j = 0; j < n; ++j) {
        for (int p = 0; p < k; ++p) expected[i * n + j] += float(a[i * k + p]) * float(b[(group * n + j) * k + p]);
      }
    }
  }
  return compare("grouped_matmul", device_c.read(), expected, 1e-3f, 4e-3f);
}
