// The values above a threshold, in order, in one pass. A block learns by look-back how many the blocks before it keep.
#include <tile2cu/tile.h>

#include <functional>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int kTiles = LENGTH / TILE_SIZE;
constexpr size_t kStateBytes = tx::scan_state<int>::bytes(kTiles);

__device__ long long state_memory[kStateBytes / sizeof(long long)];

[[cutile::hint(0, num_worker_warps_per_cta = WARPS, occupancy = PER_SM)]]
__tile_global__ void compact(const float* __restrict__ values, float threshold, float* __restrict__ kept,
                             int* __restrict__ count, tx::scan_state<int> state) {
  ct::partition_view tiles{ct::tensor_span{ct::assume_aligned<16>(values), ct::shape<LENGTH>{}},
                           ct::shape<TILE_SIZE>{}};
  const int tile = state.next_tile();
  auto chunk = tiles.load(tile);
  auto flags = ct::element_cast<int>(chunk > threshold);
  const int own = ct::sum(flags), before = tx::look_back(std::plus<>{}, 0, own, state, tile);
  ct::store_masked(kept + before + (ct::partial_sum<0>(flags) - 1), chunk, chunk > threshold);
  if (tile == kTiles - 1) *count = before + own;
}

extern "C" int run(const float* values, float threshold, float* kept, int* count, cudaStream_t stream) {
  static_assert(LENGTH % TILE_SIZE == 0);
  void* memory = nullptr;
  cudaGetSymbolAddress(&memory, state_memory);
  cudaMemsetAsync(memory, 0, kStateBytes, stream);
  compact<<<kTiles, 1, 0, stream>>>(values, threshold, kept, count, tx::scan_state<int>(memory));
  return cudaGetLastError();
}
