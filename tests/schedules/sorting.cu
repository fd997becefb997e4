// The paths that plain sorts and selections must take.
#include <tile2cu/tile.h>

namespace tx = tile2cu;

template <int Rows, int Columns, class Function>
__tile__ void each_row(tx::span<const float, 2> in, tx::span<float, 2> out, Function function) {
  const int row = ct::bid().x * Rows;
  tx::store_at(out, function(tx::load_at<ct::shape<Rows, Columns>>(in, row, 0)), row, 0);
}

// has: 4 warps | 16-byte accesses | unsigned key[32] | Lanes merge | SharedTile<float, 128, 32, 128>
// lacks: Warps merge
__tile_global__ void long_rows(tx::span<const float, 2> in, tx::span<float, 2> out) {
  each_row<4, 1024>(in, out, [](auto rows) { return tx::sort<1>(rows); });
}

// has: unsigned key[20]
// lacks: shuffle
__tile_global__ void short_rows(tx::span<const float, 2> in, tx::span<float, 2> out) {
  each_row<32, 20>(in, out, [](auto rows) { return tx::sort<1>(rows); });
}

// has: 1 warp | cp.async | largest_of<4> | uint64_t key;
__tile_global__ void few_of_many(tx::span<const float, 2> in, tx::span<float, 2> out) {
  each_row<1, 1000>(in, out, [](auto rows) { return tx::top_k<5, 1>(rows).first; });
}
