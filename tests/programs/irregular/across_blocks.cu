// The barrier of a grid, scans by look-back, and tile blocks that share a CUDA block.
// nvcc compiles this cleanly.
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace tx = tile2cu;
using expect::Buffer;

/// Each round adds the part of the next block to a block's own, in place.
__tile_global__ void rotate(int* __restrict__ data, int rounds) {
  const int blocks = static_cast<int>(ct::num_blocks().x * ct::num_blocks().y);
  const int block = static_cast<int>(ct::bid().y * ct::num_blocks().x + ct::bid().x);
  for (int round = 0; round < rounds; ++round) {
    const auto next = ct::load(data + (block + 1) % blocks * 600 + (599 - tx::arange<600>()));
    tx::grid_sync();
    ct::store(data + tx::arange<600>(block * 600), ct::load(data + tx::arange<600>(block * 600)) + next);
    tx::grid_sync();
  }
}

void test_rotate() {
  auto x = expect::integers(6 * 600, 1);
  const Buffer<int> data(x);
  rotate<<<dim3(3, 2), 1>>>(data.data(), 3);
  for (int round = 0; round < 3; ++round)
    x = expect::table(6, 600,
                      [&](int block, int i) { return x[block * 600 + i] + x[(block + 1) % 6 * 600 + 599 - i]; });
  expect::equal("rotate", data, x);
#ifndef TILE2CU_REFERENCE
  rotate<<<100000, 1>>>(data.data(), 0);
  expect::that("a grid that cannot be resident is refused", cudaGetLastError() == cudaErrorCooperativeLaunchTooLarge);
#endif
}

template <class E, int Tile>
__tile_global__ void sums(const E* in, E* out, tx::scan_state<E> state, int n) {
  const int tile = state.next_tile();
  const auto values = tx::load_at<ct::shape<Tile>>(tx::span<const E, 1>{in, n}, tile * Tile);
  tx::store_at(tx::span<E, 1>{out, n}, tx::device_partial_sum(values, state, tile), tile * Tile);
}

template <class E>
std::vector<double> zeros_for(int tiles) {
  return std::vector<double>(tx::scan_state<E>::bytes(tiles) / 8, 0);
}

template <class E, int Tile>
void test_sums(int n, double scale) {
  auto x = expect::integers(n, 2);
  for (double& each : x) each *= scale;
  const int tiles = (n + Tile - 1) / Tile;
  const Buffer<E> in(x), out(n);
  const Buffer<long long> memory(zeros_for<E>(tiles));
  sums<E, Tile><<<tiles, 1>>>(in.data(), out.data(), tx::scan_state<E>(memory.data()), n);
  for (int i = 1; i < n; ++i) x[i] += x[i - 1];
  expect::equal(expect::label("sums in tiles of %d", Tile), out, x);
}

/// Each thread has so many elements that it tests them again after the look-back.
[[cutile::hint(0, num_worker_warps_per_cta = 2)]]
__tile_global__ void compact(const float* __restrict__ in, float* __restrict__ out, tx::scan_state<int> state, int n) {
  const int tile = state.next_tile();
  const auto values = tx::load_at<ct::shape<2048>>(tx::span<const float, 1>{in, n}, tile * 2048);
  const auto ranks = tx::device_partial_sum(ct::element_cast<int>(values > 0.0F), state, tile);
  ct::store_masked(out + (ranks - 1), values, values > 0.0F);
}

void test_compact() {
  auto x = expect::integers(7000, 3);
  const Buffer<float> in(x), out(x.size());
  const Buffer<long long> memory(zeros_for<int>(4));
  compact<<<4, 1>>>(in.data(), out.data(), tx::scan_state<int>(memory.data()), 7000);
  std::erase_if(x, [](double each) { return each <= 0; });
  x.resize(7000, expect::untouched);
  expect::equal("compaction", out, x);
}

/// Composes maps `x -> a * x + b` of 16-bit numbers, which do not commute.
__tile__ unsigned then(unsigned first, unsigned second) {
  return (first >> 16) * (second >> 16) << 16 | ((first * (second >> 16) + second) & 0xFFFFU);
}

constexpr unsigned kInitial = 0x00030005;

__tile_global__ void compose(const unsigned* in, unsigned* out, void* memory) {
  const tx::scan_state<unsigned> state(memory);
  const int tile = state.next_tile();
  const auto at = tx::arange<8>(tile * 8);
  const auto join = [](unsigned a, unsigned b) { return then(a, b); };
  ct::store(out + at, tx::device_scan(join, kInitial, ct::load(in + at), state, tile));
}

/// All earlier tiles have published only their own totals, so the look-back goes through several windows.
__tile_global__ void look_far(const unsigned* in, unsigned* out, void* memory, int tile) {
  const tx::scan_state<unsigned> state(memory);
  for (int other = 0; other < tile; ++other) state.publish(other, in[other], tx::scan_state<unsigned>::reach::own_tile);
  *out = tx::look_back([](unsigned a, unsigned b) { return then(a, b); }, kInitial, 0U, state, tile);
}

void test_compose() {
  auto x = expect::integers(8 * 40, 3, 0, 1 << 30);
  for (double& each : x) each = static_cast<unsigned>(each) | 0x10000U;
  const auto composed = [&](int count) {
    unsigned factor = kInitial >> 16, term = kInitial & 0xFFFFU;
    for (int i = 0; i < count; ++i) {
      const auto map = static_cast<unsigned>(x[i]);
      factor *= map >> 16;
      term = term * (map >> 16) + map;
    }
    return factor << 16 | (term & 0xFFFFU);
  };
  const Buffer<unsigned> in(x), out(8 * 40), before(1);
  const Buffer<long long> memory(zeros_for<unsigned>(100));
  compose<<<40, 1>>>(in.data(), out.data(), memory.data());
  expect::equal("compose", out, 1, [&](int i, int) { return composed(i + 1); });
  for (const int tile : {64, 75}) {
    look_far<<<1, 1>>>(in.data(), before.data(), memory.data(), tile);
    expect::equal("look far", before, 1, [&](int, int) { return composed(tile); });
  }
}

/// So little work that blocks are packed, each with a buffer of its own.
[[cutile::hint(0, num_worker_warps_per_cta = 1)]]
__tile_global__ void look_up(const int* __restrict__ in, int* __restrict__ out) {
  const int block = static_cast<int>(ct::bid().y * ct::num_blocks().x + ct::bid().x);
  if (block % 5 == 4) return;
  const auto table = ct::load(in + tx::arange<64>()) + block;
  out[block] = ct::sum(table[ct::load(in + tx::arange<32>())]);
}

void test_packed() {
  const auto x = expect::integers(64, 4, 0, 63);
#ifdef TILE2CU_ON_CPU
  const dim3 large(131, 2);
#else
  const dim3 large(9001, 2);
#endif
  const double sum = expect::sum(0, 32, [&](int i) { return x[static_cast<int>(x[i])]; });
  for (const dim3 grid : {dim3(3, 2), large}) {
    const Buffer<int> in(x), out(static_cast<int>(grid.x * grid.y));
    look_up<<<grid, 1>>>(in.data(), out.data());
    expect::equal("packed", out, 1,
                  [&](int block, int) { return block % 5 == 4 ? expect::untouched : sum + 32 * block; });
  }
}

int main() {
  test_rotate();
  test_sums<int, 1024>(9000, 1);
  test_sums<double, 16>(700, 0x1p33 + 1);
  test_compact();
  test_compose();
  test_packed();
  return expect::finish("across_blocks");
}
