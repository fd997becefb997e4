// Compactions, whose kept elements pass through shared memory, and stores that only look like them.
#include <tile2cu/tile.h>

#include <functional>

#include "check.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int kTile = 1024;

__tile__ auto load_values(const int* values, int n, int tile) {
  return tx::load_at<ct::shape<kTile>>(tx::span<const int, 1>{values, n}, tile * kTile);
}

__tile_global__ void by_look_back(const int* __restrict__ values, int n, int least, int* __restrict__ out,
                                  tx::scan_state<int> state) {
  const int tile = state.next_tile();
  const auto x = load_values(values, n, tile);
  const auto keep = x >= least && tx::arange<kTile>(tile * kTile) < n;
  const auto ones = ct::element_cast<int>(keep);
  const int before = tx::look_back(std::plus<>{}, 0, int(ct::sum(ones)), state, tile);
  ct::store_masked(out + before + (ct::partial_sum<0>(ones) - 1), x, keep);
}

// One block fills a list of limited length with pairs of a value and its position.
__tile_global__ void with_positions(const int* __restrict__ values, int n, int least, int* __restrict__ out,
                                    int capacity) {
  int length = 0;
  for (int tile : ct::irange(0, ct::ceildiv(n, kTile))) {
    const auto x = load_values(values, n, tile), at = tx::arange<kTile>(tile * kTile);
    const auto keep = at < n && x >= least;
    const auto ones = ct::select(keep, 1, 0);
    const auto place = length + tx::scan<0>(std::plus<>{}, ones, tx::exclusive(0));
    ct::store_masked(out + 2 * place, x, keep && place < capacity);
    const auto same_place = length + ct::partial_sum<0>(ones) - ones;
    ct::store_masked(out + 2 * same_place + 1, at, same_place < capacity && keep);
    length += ct::sum(ones);
  }
}

// The kept elements fill the tile from its end, and the others from its start. Those have no count of their own.
__tile_global__ void partition(const int* __restrict__ values, int least, int* __restrict__ out,
                               int* __restrict__ even) {
  const auto x = load_values(values, kTile, 0);
  const auto rank = ct::partial_sum<0>(ct::element_cast<int>(x >= least));
  ct::store_masked(out + (kTile - rank), x, x >= least);
  ct::store_masked(out + (tx::arange<kTile>() - rank), x, x < least);
  ct::store_masked(even + (rank - 1), x, x >= least && x % 2 == 0);
}

void test(int least) {
  constexpr int n = 3 * kTile + 77, kCapacity = 1500;
  const auto values = check::random<int>(n, 0, 99);
  const double untouched = check::Buffer<int>::poison();
  std::vector<double> kept, pairs, parts(kTile), even(kTile, untouched);
  for (int i = 0; i < n; ++i) {
    const bool keeps = values[i] >= least;
    const int before = static_cast<int>(kept.size());
    if (i < kTile) parts[keeps ? kTile - 1 - before : i - before] = values[i];
    if (!keeps) continue;
    if (i < kTile && static_cast<int>(values[i]) % 2 == 0) even[before] = values[i];
    kept.push_back(values[i]);
    pairs.insert(pairs.end(), {values[i], static_cast<double>(i)});
  }
  kept.resize(n, untouched);
  pairs.resize(2 * kCapacity, untouched);

  const unsigned tiles = check::tiles(n, kTile);
  const auto memory = check::zeros<long long>(tx::scan_state<int>::bytes(tiles) / sizeof(long long));
  const check::Buffer<int> out(n), list(2 * kCapacity), sides(kTile), evens(kTile);
  by_look_back<<<tiles, 1>>>(values.data(), n, least, out.data(), tx::scan_state<int>(memory.data()));
  check::equal("by look-back", out.read(), kept);
  with_positions<<<1, 1>>>(values.data(), n, least, list.data(), kCapacity);
  check::equal("with positions", list.read(), pairs);
  partition<<<1, 1>>>(values.data(), least, sides.data(), evens.data());
  check::equal("a partition", sides.read(), parts);
  check::equal("the even ones", evens.read(), even);
}

int main() {
  for (const int least : {0, 40, 97, 100}) test(least);
  return check::pass("packed_stores");
}
