// The values above a threshold, in order, in one pass: each block looks back at what earlier ones have published.
#include <tile2cu/tile.h>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int kTiles = LENGTH / TILE_SIZE;
constexpr auto relaxed = ct::memory_order::relaxed;
constexpr auto device = ct::thread_scope::device;

// A tile's state is 0 until it is published, and then 4 times a count plus one of these.
constexpr int kOwnCount = 1, kRunningCount = 2;
// The last counts the tiles that blocks have taken.
__tile__ int states[kTiles + 1];

// The state of two neighbouring runs of tiles together.
__tile__ int join(int earlier, int later) {
  return later & kRunningCount ? later : earlier == 0 || later == 0 ? 0 : earlier + (later & ~3);
}

__tile__ int kept_before(int tile) {
  int known = kOwnCount;
  for (int end = tile; !(known & kRunningCount);) {
    auto other = tx::arange<WINDOW>(end - WINDOW);
    auto seen = ct::atomic_load_masked<relaxed, device>(states + other, other >= 0, kRunningCount);
    int run = int(tx::reduce<0>([](int a, int b) { return join(a, b); }, seen));
    known = run ? join(run, known) : known;
    end -= run ? WINDOW : 0;
  }
  return known / 4;
}

template <int Tile>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS, occupancy = PER_SM)]]
__tile_global__ void compact(const float* __restrict__ values, float threshold, float* __restrict__ kept,
                             int* __restrict__ count) {
  ct::partition_view tiles{ct::tensor_span{ct::assume_aligned<16>(values), ct::shape<LENGTH>{}}, ct::shape<Tile>{}};
#if TICKET
  // Tiles go to blocks in the order they start, so a block waits only for blocks that are running.
  int tile = ct::atomic_add<relaxed, device>(states + kTiles, 1);
#else
  int tile = ct::bid().x;
#endif
  auto chunk = tiles.load(tile);
  auto keep = chunk > threshold;
  auto flags = ct::element_cast<int>(keep);
  int own = ct::sum(flags);
  ct::atomic_store<relaxed, device>(states + tile, 4 * own + kOwnCount);
#if STAGED
  tx::shared<float, ct::shape<Tile>> packed;
  ct::store_masked(packed.data() + (ct::partial_sum<0>(flags) - 1), chunk, keep);
#endif
  int before = kept_before(tile);
  ct::atomic_store<relaxed, device>(states + tile, 4 * (before + own) + kRunningCount);
#if STAGED
  for (int first : ct::irange(0, own, 32 * WARPS)) {
    auto index = tx::arange<32 * WARPS>(first);
    ct::store_masked(kept + before + index, ct::load_masked(packed.data() + index, index < own), index < own);
  }
#else
  ct::store_masked(kept + before + (ct::partial_sum<0>(flags) - 1), chunk, keep);
#endif
  if (tile == kTiles - 1) *count = before + own;
}

extern "C" int run(const float* values, float threshold, float* kept, int* count, cudaStream_t stream) {
  static_assert(LENGTH % TILE_SIZE == 0);
  void* address = nullptr;
  cudaGetSymbolAddress(&address, states);
  cudaMemsetAsync(address, 0, sizeof(states), stream);
  compact<TILE_SIZE><<<kTiles, 1, 0, stream>>>(values, threshold, kept, count);
  return cudaGetLastError();
}
