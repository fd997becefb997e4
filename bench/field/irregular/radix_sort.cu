// Sorts a long vector of ints: one pass counts all digits, and four move the keys, a byte at a time, with look-back.
// try: -DTILE=6144
// try: -DTILE=6144 --hint pass:num_worker_warps_per_cta=8 --hint pass:occupancy=3
// try: -DTILE=8192 --hint pass:num_worker_warps_per_cta=8 --hint pass:occupancy=3
#include <tile2cu/tile.h>

#include <climits>
#include <cstdint>

namespace tx = tile2cu;

constexpr auto relaxed = ct::memory_order::relaxed;
constexpr auto device = ct::thread_scope::device;
constexpr int kOwn = 1 << 29, kRunning = 1 << 30;  // what the count in a status covers
constexpr int kWindow = 8;                         // the tiles that one look back sees
using Bins = ct::shape<256>;

__tile__ auto load_keys(const int* keys, int n, int tile) {
  return tx::load_at_or<ct::shape<TILE>>(tx::span<const int, 1>{keys, n}, INT_MAX, tile * TILE);
}

__tile__ auto digits_of(ct::tile<int, ct::shape<TILE>> keys, int byte) {
  return ct::element_cast<uint8_t>((keys ^ INT_MIN) >> (8 * byte));
}

__tile_global__ void count(const int* __restrict__ in, int* __restrict__ totals, int n) {
  tx::shared<int, ct::shape<4 * 256>> bins;
  bins.store(0);
  for (int tile : ct::irange(int(ct::bid().x), ct::ceildiv(n, TILE), int(ct::num_blocks().x))) {
    auto keys = load_keys(in, n, tile);
    for (int byte = 0; byte < 4; ++byte) ct::atomic_add<relaxed>(bins.data() + 256 * byte + digits_of(keys, byte), 1);
  }
  ct::atomic_add<relaxed, device>(totals + tx::arange<4 * 256>(), bins.load());
}

__tile_global__ void pass(const int* __restrict__ in, int* __restrict__ out, const int* __restrict__ totals,
                          int* ticket, int* status, int n, int byte) {
  const int tile = ct::atomic_add<relaxed, device>(ticket, 1);
  const auto bin = tx::arange<256>();
  auto keys = load_keys(in, n, tile);
  tx::shared<int, Bins> bins;
  bins.store(0);
  ct::atomic_add<relaxed>(bins.data() + digits_of(keys, byte), 1);
  auto own = bins.load();
  ct::atomic_store<relaxed, device>(status + tile * 256 + bin, own | kOwn);
  auto [digits, sorted] = tx::sort_by_key<0>(digits_of(keys, byte), keys);

  auto before = ct::zeros<ct::tile<int, Bins>>(), other = before + (tile - 1);
  while (bool(ct::any_of<0>(other >= 0))) {
    const auto start = other;
    auto window =
        ct::atomic_load<relaxed, device>(status + ct::max(start - tx::arange<kWindow, 0, 2>(), 0) * 256 + bin);
#pragma unroll
    for (int i = 0; i < kWindow; ++i) {
      auto seen = ct::select(other == ct::max(start - i, 0), window[i], 0);
      before += seen & (kOwn - 1);
      other = ct::select(seen >= kRunning, -1, other - ct::element_cast<int>(seen != 0));
    }
  }
  ct::atomic_store<relaxed, device>(status + tile * 256 + bin, (before + own) | kRunning);

  auto elsewhere = ct::load(totals + bin) - own;
  auto shift = ct::partial_sum<0>(elsewhere) - elsewhere + before;
  auto position = tx::gather(shift, digits) + tx::arange<TILE>();
  ct::store_masked(out + position, sorted, position < n);
}

void run(const int* in, int* out, int* spare, int* scratch, int n, cudaStream_t stream) {
  const int tiles = (n + TILE - 1) / TILE;
  int *totals = scratch, *tickets = scratch + 1024, *status = scratch + 1280;
  cudaMemsetAsync(scratch, 0, (1280 + 1024 * tiles) * sizeof(int), stream);
  count<<<(tiles < 528 ? tiles : 528), 1, 0, stream>>>(in, totals, n);
  for (int byte = 0; byte < 4; ++byte) {
    int* target = byte % 2 ? out : spare;
    pass<<<tiles, 1, 0, stream>>>(in, target, totals + 256 * byte, tickets + byte, status + 256 * tiles * byte, n,
                                  byte);
    in = target;
  }
}
