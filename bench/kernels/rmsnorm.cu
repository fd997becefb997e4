// out = x / sqrt(mean(x^2) + epsilon) * gain along each bf16 row.
#include <cuda_bf16.h>
#include <cuda_tile.h>

namespace ct = cuda::tiles;
using bf16 = __nv_bfloat16;

constexpr float kEpsilon = 1e-6f;

template <int TM>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS)]]
__tile_global__ void rmsnorm(const bf16* __restrict__ x, const bf16* __restrict__ gain, bf16* __restrict__ out) {
  ct::partition_view x_tiles{ct::tensor_span{ct::assume_aligned<16>(x), ct::shape<ROWS, COLUMNS>{}},
                             ct::shape<TM, COLUMNS>{}};
  ct::partition_view out_tiles{ct::tensor_span{ct::assume_aligned<16>(out), ct::shape<ROWS, COLUMNS>{}},
                               ct::shape<TM, COLUMNS>{}};
  ct::partition_view gain_tiles{ct::tensor_span{ct::assume_aligned<16>(gain), ct::shape<COLUMNS>{}},
                                ct::shape<COLUMNS>{}};
  int i = ct::bid().x;
  auto values = ct::element_cast<float>(x_tiles.load(i, 0));
  auto gains = ct::element_cast<float>(gain_tiles.load(0));
  auto scale = ct::rsqrt(ct::sum<1>(values * values) * (1.0f / COLUMNS) + kEpsilon);
  out_tiles.store(ct::element_cast<bf16>(values * scale * gains), i, 0);
}

extern "C" int run(const bf16* x, const bf16* gain, bf16* out, cudaStream_t stream) {
  static_assert(ROWS % TILE_ROWS == 0);
  rmsnorm<TILE_ROWS><<<ROWS / TILE_ROWS, 1, 0, stream>>>(x, gain, out);
  return cudaGetLastError();
}
