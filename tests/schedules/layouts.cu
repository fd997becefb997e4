// The layouts that plain kernels must get, judged by the barriers and shuffles that are left.
#include <tile2cu/tile.h>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

using In = const float* __restrict__;
using Out = float* __restrict__;
using Square = ct::shape<64, 64>;

template <class Shape>
__tile__ auto box(In data, int side, int y, int x) {
  return tx::load_at<Shape>(tx::span<const float, 2>{data, side, side}, y, x);
}

__tile__ void put(Out data, int side, auto tile) { tx::store_at(tx::span<float, 2>{data, side, side}, tile, 0, 0); }

// has: float, 64, 65
// lacks: shared.u | shared.v | shared.w
__tile_global__ void transposed_first(In a, In b, In c, In d, Out out, int n) {
  const auto t = ct::transpose(box<Square>(a, n, 0, 0));
  const auto u = box<Square>(b, n, 0, 0), v = box<Square>(c, n, 0, 0), w = box<Square>(d, n, 0, 0);
  put(out, n, t + u * v + w);
}

// has: float, 64, 65
// lacks: shared.u | shared.v | shared.w
__tile_global__ void transposed_last(In a, In b, In c, In d, Out out, int n) {
  const auto u = box<Square>(b, n, 0, 0), v = box<Square>(c, n, 0, 0), w = box<Square>(d, n, 0, 0);
  const auto t = ct::transpose(box<Square>(a, n, 0, 0));
  put(out, n, t + u * v + w);
}

// has: float, 32, 3 | load_if<4>
[[cutile::hint(0, num_worker_warps_per_cta = 4)]]
__tile_global__ void small_transpose(In x, Out out, int n) {
  put(out, n, ct::transpose(box<ct::shape<32, 32>>(x, n, 0, 0)));
}

// lacks: sync_block | shuffle
[[cutile::hint(0, num_worker_warps_per_cta = 4)]]
__tile_global__ void scan_down_columns(In x, Out out, int n) {
  put(out, n, ct::partial_sum<0>(box<ct::shape<16, 256>>(x, n, 0, 0)));
}

// has: warp_max | warp_sum
// lacks: sync_block
[[cutile::hint(0, num_worker_warps_per_cta = 4)]]
__tile_global__ void a_warp_for_each_row(In x, Out out, int n) {
  const auto rows = box<ct::shape<4, 512>>(x, n, 0, 0);
  put(out, n, rows / ct::sum<1>(rows - ct::reduce_max<1>(rows)));
}

// lacks: sync_block | shuffle
[[cutile::hint(0, num_worker_warps_per_cta = 4)]]
__tile_global__ void interleaved_triples(In x, Out out, int n) {
  const auto triples = ct::reshape<ct::shape<4, 256, 3>>(box<ct::shape<4, 768>>(x, n, 0, 0));
  const auto part = [&](int i) { return ct::extract<ct::shape<4, 256, 1>>(triples, 0, 0, i); };
  put(out, n, ct::reshape<ct::shape<4, 256>>(part(0) + part(1) * part(2)));
}

// has: shuffle(
// lacks: sync_block | shared.
[[cutile::hint(0, num_worker_warps_per_cta = 4)]]
__tile_global__ void elimination(In x, Out out, int n) {
  auto a = ct::reshape<ct::shape<4, 16, 16>>(box<ct::shape<64, 16>>(x, n, 0, 0));
#pragma unroll
  for (int j = 0; j < 16; ++j)
    a -= ct::extract<ct::shape<4, 16, 1>>(a, 0, 0, j) * ct::extract<ct::shape<4, 1, 16>>(a, 0, j, 0);
  put(out, n, ct::reshape<ct::shape<64, 16>>(a));
}

// has: float, 1, 128> a_part | float, 1, 128> a_part_2
// lacks: float, 128, 128
__tile_global__ void large_elimination(In x, Out out, int n) {
  auto a = box<ct::shape<128, 128>>(x, n, 0, 0);
  for (int j = 0; j < n; ++j) a -= ct::extract<ct::shape<128, 1>>(a, 0, j) * ct::extract<ct::shape<1, 128>>(a, j, 0);
  put(out, n, a);
}

// lacks: sync_block
[[cutile::hint(0, num_worker_warps_per_cta = 4)]]
__tile_global__ void one_vector_both_ways(In x, Out out, int n) {
  const auto line = box<ct::shape<1, 64>>(x, n, 0, 0) * 2.0f;
  put(out, n, line * ct::transpose(line));
}

template <int Rounds>
__tile__ auto mixed_with_transpose(ct::tile<float, Square> x) {
  if constexpr (Rounds > 0) x = mixed_with_transpose<Rounds - 1>(x * ct::transpose(x) + tx::arange<64, 0, 2>());
  return x;
}

// However many large buffers there are, the warps' totals have memory of their own, and need no barrier before them.
// has: x_31 is needed no more
// lacks: x_32 is needed no more
__tile_global__ void sum_after_many_buffers(In in, Out out) {
  *out = ct::sum(mixed_with_transpose<32>(ct::load(in + ct::iota<ct::tile<int, Square>>())));
}
