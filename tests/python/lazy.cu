// Kernels that need nothing of their program, and one that does.
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

struct Sizes {
  short m;
  long n;
  int k;
};

__tile_global__ void product(const bf16* __restrict__ a, const bf16* __restrict__ b, float* __restrict__ c, Sizes sizes,
                             bf16 factor) {
  const int m = sizes.m, n = int(sizes.n), k = sizes.k, row = ct::bid().x * 128, column = ct::bid().y * 64;
  auto sums = ct::zeros<ct::tile<float, ct::shape<128, 64>>>();
  for (int first : ct::irange(0, k, 64)) {
    sums =
        ct::mma(tx::load_at<ct::shape<128, 64>>(tx::span<const bf16, 2>{a, m, k}, row, first),
                ct::transpose(tx::load_at<ct::shape<64, 64>>(tx::span<const bf16, 2>{b, n, k}, column, first)), sums);
  }
  tx::store_at(tx::span<float, 2>{c, m, n}, sums * float(factor), row, column);
}

struct Taps {
  float at[3];
};

__tile_global__ void sorted_roots(tx::span<float, 1> values, Taps taps, ct::shape<4> /*nothing*/, int which) {
  auto tile = tx::load_at_or<ct::shape<256>>(values, INFINITY, 0);
  tx::store_at(values, ct::sqrt(tx::sort<0>(tile)) * taps.at[which], 0);
}

__device__ float offset = 3;

__tile_global__ void with_a_variable(float* out) { *out = offset; }
