// c[m, n] = a[m, k] * b[n, k]^T in bf16, with float sums.
#include <cuda_bf16.h>
#include <cuda_tile.h>

#include "support.h"

namespace ct = cuda::tiles;
using bf16 = __nv_bfloat16;

constexpr int TM = 128, TN = 256, TK = 64;

__tile_global__ void matmul(const bf16* __restrict__ a, const bf16* __restrict__ b, bf16* __restrict__ c, int m, int n,
                            int k) {
  ct::partition_view a_tiles{ct::tensor_span{a, ct::extents{m, k}}, ct::shape<TM, TK>{}};
  ct::partition_view b_tiles{ct::tensor_span{b, ct::extents{n, k}}, ct::shape<TN, TK>{}};
  ct::partition_view c_tiles{ct::tensor_span{c, ct::extents{m, n}}, ct::shape<TM, TN>{}};
  int i = ct::bid().x, j = ct::bid().y;

  auto acc = ct::zeros<ct::tile<float, ct::shape<TM, TN>>>();
  for (int step : ct::irange(0, ct::ceildiv(k, TK))) {
    auto a_tile = a_tiles.load_masked(i, step);
    auto b_tile = b_tiles.load_masked(j, step);
    acc = ct::mma(a_tile, ct::transpose(b_tile), acc);
  }
  c_tiles.store_masked(ct::element_cast<bf16>(acc), i, j);
}

int main() {
  const int m = 328, n = 264, k = 392;
  const auto a = random_values<bf16>(m * k), b = random_values<bf16>(n * k);
  DeviceArray<bf16> device_a(a), device_b(b), device_c(m * n);
  const dim3 grid((m + TM - 1) / TM, (n + TN - 1) / TN);
  matmul<<<grid, 1>>>(device_a.data(), device_b.data(), device_c.data(), m, n, k);

  std::vector<float> expected(m * n);
  for (int i = 0; i < m; ++i) {
    for (int j = 0; j < n; ++j) {
      for (int p = 0; p < k; ++p) expected[i * n + j] += float(a[i * k + p]) * float(b[j * k + p]);
    }
  }
  return compare("matmul", device_c.read(), expected, 1e-3f, 4e-3f);
}
