// The values above a threshold, in order. Each block packs those of its own stretch, and a second kernel joins the
// runs.
#include <tile2cu/tile.h>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int kStretch = 16384, kStretches = LENGTH / kStretch;

// Only the start of each stretch is touched.
__tile__ float runs[LENGTH];
__tile__ int lengths[kStretches];

template <int Tile>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS, occupancy = PER_SM)]]
__tile_global__ void pack(const float* __restrict__ values, float threshold) {
  ct::partition_view tiles{ct::tensor_span{ct::assume_aligned<16>(values), ct::shape<LENGTH>{}}, ct::shape<Tile>{}};
  int stretch = ct::bid().x, length = 0;
#pragma unroll 1
  for (int step = 0; step < kStretch / Tile; ++step) {
    auto chunk = tiles.load(stretch * (kStretch / Tile) + step);
    auto flags = ct::element_cast<int>(chunk > threshold);
    int start = stretch * kStretch + length;
    length += ct::sum(flags);
    ct::store_masked(runs + start + (ct::partial_sum<0>(flags) - 1), chunk, chunk > threshold);
  }
  lengths[stretch] = length;
}

[[cutile::hint(0, num_worker_warps_per_cta = 4)]]
__tile_global__ void join(float* __restrict__ kept, int* __restrict__ count) {
  constexpr int kTile = 2048;
  int stretch = ct::bid().x, length = lengths[stretch];
  auto other = tx::arange<kStretches>();
  int before = ct::sum(ct::load_masked(lengths + other, other < stretch));
  for (int first : ct::irange(0, length, kTile)) {
    auto index = tx::arange<kTile>(first);
    ct::store_masked(kept + before + index, ct::load_masked(runs + stretch * kStretch + index, index < length),
                     index < length);
  }
  if (stretch == kStretches - 1) *count = before + length;
}

extern "C" int run(const float* values, float threshold, float* kept, int* count, cudaStream_t stream) {
  static_assert(LENGTH % kStretch == 0 && kStretch % TILE_SIZE == 0);
  pack<TILE_SIZE><<<kStretches, 1, 0, stream>>>(values, threshold);
  join<<<kStretches, 1, 0, stream>>>(kept, count);
  return cudaGetLastError();
}
