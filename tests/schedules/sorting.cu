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

// has: insert_in_order | may_beat<true>
// lacks: Lanes merge | SharedTile<float, 16, 144
__tile_global__ void running_best(tx::span<const float, 2> in, tx::span<float, 2> out) {
  const int row = ct::bid().x * 16;
  auto best = ct::full<ct::tile<float, ct::shape<16, 16>>>(-INFINITY);
  for (const int first : ct::irange(0, static_cast<int>(in.extent(1)), 128))
    best = tx::top_k<16, 1>(ct::cat<1>(best, tx::load_at_or<ct::shape<16, 128>>(in, -INFINITY, row, first))).first;
  tx::store_at(out, best, row, 0);
}

// has: insert_in_order | may_beat<false>
// lacks: Lanes merge
__tile_global__ void running_best_of_columns(const int* in, int* out, int count) {
  const auto at = ct::iota<ct::tile<int, ct::shape<32, 128>>>();
  auto best = ct::zeros<ct::tile<int, ct::shape<4, 128>>>();
  while (count-- > 0) {
    if (in[count] != 0) best = tx::top_k<4, 0>(ct::cat<0>(-ct::load(in + count * 4096 + at), best)).first;
  }
  ct::store(out + ct::iota<ct::tile<int, ct::shape<4, 128>>>(), best);
}

// has: count_digit<6>
// lacks: Lanes merge
__tile_global__ void by_few_bits(const unsigned* in, unsigned* out) {
  const auto keys = ct::load(in + tx::arange<2048>());
  ct::store(out + tx::arange<2048>(), tx::sort_by_key<0>(keys >> 26, keys).second);
}
