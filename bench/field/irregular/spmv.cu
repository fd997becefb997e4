// y = a * x for a CSR matrix with rows of any length. Each block takes as many nonzeros, and sums them by a segmented
// scan.
// try: -DTILE=2048 -DROWS=256
// try: -DTILE=1024 -DROWS=128
// try: -DTILE=2048 -DROWS=256 --hint num_worker_warps_per_cta=8
#include <tile2cu/tile.h>

namespace tx = tile2cu;

// first_rows[t] is the last row that starts at or before nonzero t * TILE.
__tile_global__ void partition(const int* __restrict__ offsets, int* __restrict__ first_rows, int m, int tiles) {
  auto search = [=](int tile) {
    int low = 0, high = m - 1;
    while (low < high) {
      const int middle = (low + high + 1) / 2;
      if (offsets[middle] <= tile * TILE)
        low = middle;
      else
        high = middle - 1;
    }
    return low;
  };
  const int first = ct::bid().x * 128;
  tx::store_at(tx::span<int, 1>{first_rows, tiles + 1}, tx::map(search, tx::arange<128>(first)), first);
}

__tile_global__ void spmv(const int* __restrict__ offsets, const int* __restrict__ columns,
                          const float* __restrict__ values, const float* __restrict__ x, float* __restrict__ y,
                          const int* __restrict__ first_rows, int m, int nonzeros) {
  using Tile = ct::shape<TILE>;
  const int base = ct::bid().x * TILE, first = first_rows[ct::bid().x], last = first_rows[ct::bid().x + 1];
  auto at = tx::load_at<Tile>(tx::span<const int, 1>{columns, nonzeros}, base);
  auto products = tx::load_at<Tile>(tx::span<const float, 1>{values, nonzeros}, base) * ct::load(x + at);
  auto bound = [&](int row) {  // of each row's nonzeros, within the tile
    auto offset = tx::load_at_or<ct::shape<ROWS>>(tx::span<const int, 1>{offsets, m + 1}, nonzeros, row);
    return ct::min(ct::max(offset - base, 0), TILE);
  };

  tx::shared<int, Tile> starts;
  starts.store(0);
  for (int row : ct::irange(first, last + 1, ROWS))
    ct::store_masked(starts.data() + bound(row), 1, bound(row) < bound(row + 1));
  auto join = [](int a_starts, float a, int b_starts, float b) {
    return tx::pair{a_starts | b_starts, b_starts ? b : a + b};
  };
  auto [seen, sums] = tx::scan<0>(join, starts.load(), products);
  for (int row : ct::irange(first, last + 1, ROWS)) {
    auto end = bound(row + 1);
    ct::atomic_add_masked<ct::memory_order::relaxed, ct::thread_scope::device>(
        y + tx::arange<ROWS>(row), tx::gather(sums, ct::max(end - 1, 0)), bound(row) < end);
  }
}

void run(const int* offsets, const int* columns, const float* values, const float* x, float* y, int* first_rows, int m,
         int nonzeros, cudaStream_t stream) {
  const int tiles = (nonzeros + TILE - 1) / TILE;
  cudaMemsetAsync(y, 0, m * sizeof(float), stream);
  partition<<<tiles / 128 + 1, 1, 0, stream>>>(offsets, first_rows, m, tiles);
  spmv<<<tiles, 1, 0, stream>>>(offsets, columns, values, x, y, first_rows, m, nonzeros);
}
