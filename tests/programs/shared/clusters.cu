// Blocks that read and write one another's shared arrays.
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace tx = tile2cu;
using expect::Buffer;

constexpr int kLength = 80;
using Shape = ct::shape<kLength>;
using Ints = ct::tile<int, Shape>;

__tile__ int* row_of(int* out) { return out + int(ct::bid().y * ct::num_blocks().x + ct::bid().x) * kLength; }

// A tile of ranks. A block that ends early leaves its array to the others.
template <int Blocks>
[[tile2cu::cluster(Blocks)]] __tile_global__ void interleave(int* out) {
  const auto i = ct::iota<Ints>();
  tx::shared<int, Shape> own;
  own.store(1000 * int(ct::bid().x + 10 * ct::bid().y) + i);
  tx::cluster_sync();
  if (tx::cluster_rank() == 0) return;
  ct::store(row_of(out) + i, ct::load(own.peer((i + tx::cluster_rank()) % Blocks) + i / Blocks));
}

template <int Blocks>
void test_interleave() {
  const Buffer<int> out(4 * Blocks * kLength);
  interleave<Blocks><<<dim3(2 * Blocks, 2), 1>>>(out.data());
  expect::equal(expect::label("interleave in %d blocks", Blocks), out, kLength, [](int row, int i) {
    const int x = row % (2 * Blocks), y = row / (2 * Blocks), rank = x % Blocks;
    const int sent = 1000 * (x - rank + (i + rank) % Blocks + 10 * y) + i / Blocks;
    return rank == 0 ? expect::untouched : sent;
  });
}

// Stores go round a ring, through a pointer that was taken before the first barrier.
[[tile2cu::cluster(3), cutile::hint(0, num_worker_warps_per_cta = 2)]]
__tile_global__ void pass_round(int* out, int steps) {
  const auto i = ct::iota<Ints>();
  tx::shared<int, Shape> inbox;
  int* const next = inbox.peer((tx::cluster_rank() + 1) % 3);
  auto values = i + 100 * tx::cluster_rank();
  for (int step = 0; step < steps; ++step) {
    tx::cluster_sync();
    ct::store(next + (kLength - 1 - i), values);
    tx::cluster_sync();
    values = inbox.load() + 1000;
  }
  ct::store(row_of(out) + i, values);
}

struct Totals {
  long long sum;
  int largest;
};

// Scalar accesses, a span and threads on a peer's arrays, and global memory across the barrier.
[[tile2cu::cluster(2)]] __tile_global__ void combine(int* out, int* notes) {
  const auto i = ct::iota<Ints>();
  const int rank = tx::cluster_rank();
  tx::shared<Totals, ct::shape<1>> totals;
  tx::shared<int, Shape> counts;
  *totals.data() = {0, 0};
  counts.store(0);
  notes[rank] = 7 + rank;
  tx::cluster_sync();
  ct::atomic_add<ct::memory_order::relaxed>(&totals.peer(0)->sum, 10LL + rank);
  ct::atomic_max<ct::memory_order::relaxed>(&totals.peer(0)->largest, notes[1 - rank]);
  tx::atomic_add_at(ct::tensor_span{counts.peer(1), Shape{}}, i, 8 * rank);
  tx::per_thread<32>([other = counts.peer(1 - rank)](int thread) { atomicAdd(other + thread, 500); });
  tx::cluster_sync();
  const Totals all = *totals.peer(0);
  ct::store(row_of(out) + i, counts.load() + int(all.sum) * all.largest);
}

int main() {
  test_interleave<2>();
  test_interleave<8>();

  const Buffer<int> passed(6 * kLength);
  pass_round<<<6, 1>>>(passed.data(), 5);
  expect::equal("ring", passed, kLength,
                [](int block, int i) { return 5000 + 100 * ((block + 1) % 3) + kLength - 1 - i; });

  const Buffer<int> combined(2 * kLength), notes(2);
  combine<<<2, 1>>>(combined.data(), notes.data());
  expect::equal("combine", combined, kLength,
                [](int rank, int i) { return 21 * 8 + (i < 32 ? 500 : 0) + rank * (i + std::max(i - 8, 0)); });

  const Buffer<int> unused(4 * kLength);
  pass_round<<<4, 1>>>(unused.data(), 1);
  expect::that("a grid that does not divide is refused", cudaGetLastError() == cudaErrorInvalidClusterSize);
  expect::equal("refused launch", unused, kLength, [](int, int) { return expect::untouched; });
  return expect::finish("clusters");
}
