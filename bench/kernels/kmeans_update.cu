// The sum and the number of the points with each label. Each block gathers them in shared memory.
#include <tile2cu/tile.h>

#include "multiprocessors.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

template <int TP, int D, int K>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS, regroup_sums = true)]]
__tile_global__ void update(const float* __restrict__ points, const int* __restrict__ labels, float* __restrict__ sums,
                            int* __restrict__ counts) {
  constexpr auto relaxed = ct::memory_order::relaxed;
  ct::partition_view point_tiles{ct::tensor_span{points, ct::shape<POINTS, D>{}}, ct::shape<TP, D>{}};
  ct::partition_view label_tiles{ct::tensor_span{labels, ct::shape<POINTS, 1>{}}, ct::shape<TP, 1>{}};
  tx::shared<float, ct::shape<K, D>> block_sums;
  tx::shared<int, ct::shape<K>> block_counts;
  block_sums.store(0.0f);
  block_counts.store(0);
  for (int tile : ct::irange(int(ct::bid().x), POINTS / TP, int(ct::num_blocks().x))) {
    auto label = label_tiles.load(tile, 0);
    ct::atomic_add<relaxed>(block_sums.data() + label * D + tx::arange<D, 1, 2>(), point_tiles.load(tile, 0));
    ct::atomic_add<relaxed>(block_counts.data() + label, 1);
  }
  tx::atomic_add_at(ct::tensor_span{sums, ct::shape<K, D>{}}, block_sums.load(), 0, 0);
  tx::atomic_add_at(ct::tensor_span{counts, ct::shape<K>{}}, block_counts.load(), 0);
}

extern "C" int run(const float* points, const int* labels, float* sums, int* counts, cudaStream_t stream) {
  static_assert(POINTS % TILE_POINTS == 0);
  cudaMemsetAsync(sums, 0, CLUSTERS * FEATURES * sizeof(float), stream);
  cudaMemsetAsync(counts, 0, CLUSTERS * sizeof(int), stream);
  update<TILE_POINTS, FEATURES, CLUSTERS><<<PER_SM * multiprocessors(), 1, 0, stream>>>(points, labels, sums, counts);
  return cudaGetLastError();
}
