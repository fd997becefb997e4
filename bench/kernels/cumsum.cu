// The running sum along each row.
#include <cuda_tile.h>

namespace ct = cuda::tiles;

template <int TM>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS)]]
__tile_global__ void cumsum(const float* __restrict__ x, float* __restrict__ out) {
  ct::partition_view x_tiles{ct::tensor_span{ct::assume_aligned<16>(x), ct::shape<ROWS, COLUMNS>{}},
                             ct::shape<TM, COLUMNS>{}};
  ct::partition_view out_tiles{ct::tensor_span{ct::assume_aligned<16>(out), ct::shape<ROWS, COLUMNS>{}},
                               ct::shape<TM, COLUMNS>{}};
  int i = ct::bid().x;
  out_tiles.store(ct::partial_sum<1>(x_tiles.load(i, 0)), i, 0);
}

extern "C" int run(const float* x, float* out, cudaStream_t stream) {
  static_assert(ROWS % TILE_ROWS == 0);
  cumsum<TILE_ROWS><<<ROWS / TILE_ROWS, 1, 0, stream>>>(x, out);
  return cudaGetLastError();
}
