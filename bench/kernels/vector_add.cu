// out = x + y.
#include <cuda_tile.h>

namespace ct = cuda::tiles;

template <int Tile>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS)]]
__tile_global__ void vector_add(const float* __restrict__ x, const float* __restrict__ y, float* __restrict__ out) {
  ct::partition_view x_tiles{ct::tensor_span{ct::assume_aligned<16>(x), ct::shape<LENGTH>{}}, ct::shape<Tile>{}};
  ct::partition_view y_tiles{ct::tensor_span{ct::assume_aligned<16>(y), ct::shape<LENGTH>{}}, ct::shape<Tile>{}};
  ct::partition_view out_tiles{ct::tensor_span{ct::assume_aligned<16>(out), ct::shape<LENGTH>{}}, ct::shape<Tile>{}};
  int i = ct::bid().x;
  out_tiles.store(x_tiles.load(i) + y_tiles.load(i), i);
}

extern "C" int run(const float* x, const float* y, float* out, cudaStream_t stream) {
  static_assert(LENGTH % TILE_SIZE == 0);
  vector_add<TILE_SIZE><<<LENGTH / TILE_SIZE, 1, 0, stream>>>(x, y, out);
  return cudaGetLastError();
}
