// How often each byte occurs. Each block counts in shared memory, and adds its bins to the total once.
#include <tile2cu/tile.h>

#include "multiprocessors.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

template <int Tile>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS)]]
__tile_global__ void histogram(const uint8_t* __restrict__ values, int* __restrict__ counts) {
  constexpr auto relaxed = ct::memory_order::relaxed;
  ct::partition_view tiles{ct::tensor_span{ct::assume_aligned<16>(values), ct::shape<LENGTH>{}}, ct::shape<Tile>{}};
  tx::shared<int, ct::shape<256>> bins;
  bins.store(0);
  for (int tile : ct::irange(int(ct::bid().x), LENGTH / Tile, int(ct::num_blocks().x))) {
    ct::atomic_add<relaxed>(bins.data() + ct::element_cast<int>(tiles.load(tile)), 1);
  }
  tx::atomic_add_at(ct::tensor_span{counts, ct::shape<256>{}}, bins.load(), 0);
}

extern "C" int run(const uint8_t* values, int* counts, cudaStream_t stream) {
  static_assert(LENGTH % TILE_SIZE == 0);
  cudaMemsetAsync(counts, 0, 256 * sizeof(int), stream);
  histogram<TILE_SIZE><<<PER_SM * multiprocessors(), 1, 0, stream>>>(values, counts);
  return cudaGetLastError();
}
