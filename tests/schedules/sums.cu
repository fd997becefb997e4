// The paths that sums over pixels, and calls for some of them, must take.
#include <tile2cu/tile.h>

#include <cstdint>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

template <class T>
using Image = tx::span<const T, 2>;

/// Calls `use(shift, score)` for 17 x 17 shifts.
template <int P, class Sum, class T, class Term, class Use>
__tile__ void search(Image<T> good, Image<T> test, Term term, Use use) {
  const int y = ct::bid().y * P, x = ct::bid().x * P;
  auto patch = ct::element_cast<Sum>(tx::load_at<ct::shape<P, P>>(good, y, x));
  auto halo = ct::element_cast<Sum>(tx::load_at<ct::shape<P + 16, P + 16>>(test, y, x));
  for (int dy = 0; dy < 17; ++dy) {
    for (int dx = 0; dx < 17; ++dx) use(dy * 17 + dx, ct::sum(term(patch, tx::window<ct::shape<P, P>>(halo, dy, dx))));
  }
}

// has: 1 warp | load_shifted_words<16> | add_products<32> | partials[dx] = | warp_sum
__tile_global__ void correlation(Image<uint8_t> good, Image<uint8_t> test, int* __restrict__ out) {
  tx::shared<int, ct::shape<289>> scores;
  search<32, int>(good, test, [](auto a, auto b) { return a * b; }, [&](int i, int sum) { scores.data()[i] = sum; });
  ct::store(out + tx::arange<289>(), scores.load());
}

// has: add_squared_distances<64> | totals_in_warp[17]
// lacks: shuffle
[[cutile::hint(0, num_worker_warps_per_cta = 2)]]
__tile_global__ void best_of_large(Image<uint8_t> good, Image<uint8_t> test, int* __restrict__ out) {
  int best = 0, lowest = INT32_MAX;
  search<64, int>(
      good, test, [](auto a, auto b) { return (a - b) * (a - b); },
      [&](int i, int sum) { best = sum < lowest ? i : best, lowest = ct::min(lowest, sum); });
  *out = best;
}

// has: 1 warp | load_shifted_words<4> | lanes_sum_of_each<32>
// lacks: warp_sum
__tile_global__ void floats(Image<float> good, Image<float> test, float* __restrict__ out) {
  search<32, float>(good, test, [](auto a, auto b) { return ct::abs(a - b); }, [&](int i, float sum) { out[i] = sum; });
}

// has: ahead = min_pairs(ahead
// lacks: shuffle
__tile_global__ void wide_erosion(Image<uint8_t> image, tx::span<uint8_t, 2> out) {
  const int y = ct::bid().y * 64, x = ct::bid().x * 128;
  auto halo = tx::load_at<ct::shape<94, 158>>(image, y - 15, x - 15);
  tx::store_at(out, tx::sliding_min<0, 31>(tx::sliding_min<1, 31>(halo)), y, x);
}

// has: ahead +=
// lacks: so_far
__tile_global__ void boxes_from_table(Image<uint16_t> image, tx::span<int, 2> out) {
  const int y = ct::bid().y * 32, x = ct::bid().x * 64;
  auto halo = ct::element_cast<int>(tx::load_at<ct::shape<53, 85>>(image, y - 11, x - 11));
  auto table = ct::partial_sum<1>(ct::partial_sum<0>(halo));
  auto at = [&](int dy, int dx) { return tx::window<ct::shape<32, 64>>(table, dy, dx); };
  tx::store_at(out, at(21, 21) + at(0, 0) - at(0, 21) - at(21, 0), y, x);
}

// has: + thread)
// lacks: load_if<8>
__tile_global__ void calls_along_lanes(Image<uint8_t> mask, int* labels) {
  const int x = ct::bid().x * 1024;
  tx::map([=](int index, uint8_t is_set) { labels[index] = is_set ? labels[labels[index]] : -1; },
          tx::arange<1024, 1, 2>(x), tx::load_at<ct::shape<1, 1024>>(mask, 0, x));
}

// has: 2 warps | active[rank[r] - 1] | first_active < active_count
// lacks: have returned
__tile_global__ void sparse_calls(Image<uint8_t> mask, int* labels) {
  const int x = ct::bid().x * 1024;
  const auto follow = [=](int index, uint8_t is_set) {
    if (!is_set) return;
    while (labels[labels[index]] != labels[index]) labels[index] = labels[labels[index]];
  };
  tx::map(follow, tx::arange<1024, 1, 2>(x), tx::load_at<ct::shape<1, 1024>>(mask, 0, x));
}
