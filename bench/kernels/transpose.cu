// The transpose of a square matrix.
#include <cuda_tile.h>

namespace ct = cuda::tiles;

template <int TM, int TN>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS)]]
__tile_global__ void transpose_matrix(const float* __restrict__ x, float* __restrict__ out) {
  ct::partition_view x_tiles{ct::tensor_span{ct::assume_aligned<16>(x), ct::shape<SIDE, SIDE>{}}, ct::shape<TM, TN>{}};
  ct::partition_view out_tiles{ct::tensor_span{ct::assume_aligned<16>(out), ct::shape<SIDE, SIDE>{}},
                               ct::shape<TN, TM>{}};
  int i = ct::bid().x, j = ct::bid().y;
  out_tiles.store(ct::transpose(x_tiles.load(i, j)), j, i);
}

extern "C" int run(const float* x, float* out, cudaStream_t stream) {
  static_assert(SIDE % TILE_M == 0 && SIDE % TILE_N == 0);
  transpose_matrix<TILE_M, TILE_N><<<dim3(SIDE / TILE_M, SIDE / TILE_N), 1, 0, stream>>>(x, out);
  return cudaGetLastError();
}
