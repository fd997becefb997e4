// Each kernel is far from its limit, and comes near it when EDITED is defined. The line before it has the cause, a part
// of the suggested edit, and how many times the elements a block has after the edit.
#include <tile2cu/tile.h>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

#ifdef EDITED
#define EDIT(before, ...) __VA_ARGS__
#else
#define EDIT(before, ...) before
#endif

using In = const float* __restrict__;
using Out = float* __restrict__;
template <int Length>
using Floats = ct::tile<float, ct::shape<Length>>;

template <int Length>
__tile__ Floats<Length> part(In in, int index) {
  return ct::load(in + index * Length + tx::arange<Length>());
}

// block launch | give each block more elements | 64
__tile_global__ void tiny_blocks(In in, Out out) {
  constexpr int kLength = EDIT(32, 2048);
  const int block = ct::bid().x;
  ct::store(out + block * kLength + tx::arange<kLength>(), part<kLength>(in, block) * 2.0f);
}

// spills | use smaller tiles | 0.125
__tile_global__ void long_rows(In in, Out out, int rounds) {
  constexpr int kLength = EDIT(131072, 16384);
  const int block = ct::bid().x;
  auto row = part<kLength>(in, block);
  for (int round = 0; round < rounds; ++round) row = row * row + 0.25f;
  ct::store(out + block * kLength + tx::arange<kLength>(), row);
}

// hints | remove num_worker_warps_per_cta | 1
#ifndef EDITED
[[cutile::hint(0, num_worker_warps_per_cta = 32)]]
#endif
__tile_global__ void idle_warps(In in, Out out) {
  const int block = ct::bid().x;
  auto row = part<512>(in, block);
  ct::store(out + block * 512 + tx::arange<512>(), row * ct::sum(row));
}

// shared memory | reduce once after it | 1
__tile_global__ void sums_in_a_loop(In in, Out out) {
  const int block = ct::bid().x;
  const auto x = part<32>(in, block);
  EDIT(float, Floats<32>) total{};
#pragma unroll 1
  for (int i = 0; i < 256; ++i) total += EDIT(ct::sum(ct::abs(x - float(i))), ct::abs(x - float(i)));
  out[block] = EDIT(total, ct::sum(total));
}
