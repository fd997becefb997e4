// The nearest centroid of each point: the one that minimises |c|^2 - 2 p.c, with products to float's accuracy.
#include <tile2cu/tile.h>

#include "multiprocessors.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

template <int TP, int D, int K>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS, stages = STAGES)]]
__tile_global__ void assign(const float* __restrict__ points, const float* __restrict__ centroids,
                            int* __restrict__ labels) {
  ct::partition_view point_tiles{ct::tensor_span{ct::assume_aligned<16>(points), ct::shape<POINTS, D>{}},
                                 ct::shape<TP, D>{}};
  ct::partition_view label_tiles{ct::tensor_span{labels, ct::shape<POINTS, 1>{}}, ct::shape<TP, 1>{}};
  auto centres = ct::transpose(ct::load(centroids + ct::iota<ct::tile<int, ct::shape<K, D>>>()));
  auto norms = ct::broadcast<ct::shape<TP, K>>(ct::sum<0>(centres * centres));
  for (int tile : ct::irange(int(ct::bid().x), POINTS / TP, int(ct::num_blocks().x))) {
    auto scores = tx::mma_tf32x3(point_tiles.load(tile, 0), -2.0f * centres, norms);
    label_tiles.store(ct::element_cast<int>(ct::min_element<1>(scores)), tile, 0);
  }
}

extern "C" int run(const float* points, const float* centroids, int* labels, cudaStream_t stream) {
  static_assert(POINTS % TILE_POINTS == 0);
  assign<TILE_POINTS, FEATURES, CLUSTERS><<<PER_SM * multiprocessors(), 1, 0, stream>>>(points, centroids, labels);
  return cudaGetLastError();
}
