// The paths that small, sequential and scattered problems must take.
#include <tile2cu/solvers.h>

namespace tx = tile2cu;

// has: 1 warp | up to 4 tile blocks in a CUDA block | clamp_count
__tile_global__ void sum_of_segment(const float* x, const int* starts, float* sums) {
  const int end = starts[ct::bid().x + 1];
  float sum = 0;
  for (const int first : ct::irange(starts[ct::bid().x], end, 512))
    sum += ct::sum(tx::load_at<ct::shape<512>>(tx::span<const float, 1>{x, end}, first));
  sums[ct::bid().x] = sum;
}

// has: up to 4 tile blocks in a CUDA block
__tile_global__ void tiny_copy(const int* in, int* out) {
  const auto at = tx::arange<32>(ct::bid().x * 32);
  ct::store(out + at, ct::load(in + at));
}

// A block may wait for another, and must have a CUDA block to itself if the launch is to be cooperative.
// lacks: tile blocks in a CUDA block
__tile_global__ void tiny_turns(int* ticket, int* out) {
  out[ct::atomic_add<ct::memory_order::relaxed>(ticket, 1)] = static_cast<int>(ct::bid().x);
}

// has: shuffle( | no shared memory
__tile_global__ void within_rows(const float* in, const int* order, float* out) {
  const auto at = ct::iota<ct::tile<int, ct::shape<16, 32>>>();
  ct::store(out + at, tx::gather(ct::load(in + at) * 2.0F, tx::arange<16, 0, 2>(), ct::load(order + at)));
}

// has: no shared memory
// lacks: shuffle
__tile_global__ void backwards_in_threads(const float* in, float* out) {
  const auto at = ct::iota<ct::tile<int, ct::shape<16, 512>>>();
  const auto add = [](float a, float b) { return a + b; };
  ct::store(out + at, tx::scan<0, tx::direction::reverse>(add, ct::load(in + at), tx::exclusive(0.0F)));
}

// No step of a loop goes through the block's memory or chooses among registers.
// lacks: shared.tile_part | offered
__tile_global__ void solve(const float* matrices, float* sides) {
  const auto lower = tx::cholesky(ct::load(matrices + ct::iota<ct::tile<int, ct::shape<4, 32, 32>>>()));
  const auto at = sides + ct::iota<ct::tile<int, ct::shape<4, 32, 1>>>();
  ct::store(at,
            tx::solve_triangular<tx::triangle::upper>(ct::permute<ct::dimension_map<0, 2, 1>>(lower), ct::load(at)));
}

// cp.async takes no priority.
// has: Evict::last | Evict::first
[[cutile::hint(0, stages = 1)]]
__tile_global__ void read_twice(const float* __restrict__ in, float* __restrict__ out, int n) {
  const float* row = in + static_cast<long>(ct::bid().x) * n;
  float total = 0;
  for (int i = 0; i < n; i += 1024) total += ct::sum(ct::load(row + tx::arange<1024>(i)));
  for (int j = 0; j < n; j += 1024)
    ct::store(out + static_cast<long>(ct::bid().x) * n + tx::arange<1024>(j),
              ct::load(row + tx::arange<1024>(j)) / total);
}

// Every block reads the same weights.
// has: Evict::first>(&in_tile
// lacks: Evict::first>(&weights_tile
__tile_global__ void scatter(const float* __restrict__ in, const float* __restrict__ weights,
                             const int* __restrict__ rows, float* __restrict__ table) {
  const auto columns = tx::arange<512, 1, 2>();
  const auto own = tx::arange<4, 0, 2>(ct::bid().x * 4);
  const auto terms = ct::load(in + own * 512 + columns) * ct::load(weights + tx::arange<4, 0, 2>() * 512 + columns);
  ct::atomic_add<ct::memory_order::relaxed>(table + ct::load(rows + own) * 512 + columns, terms);
}

// has: exp<Rounding::approximate, true>
__tile_global__ void logistic(float* x) {
  const auto at = x + tx::arange<512>();
  ct::store(at, tx::sigmoid(ct::load(at), ct::round_approximate_t{}));
}
