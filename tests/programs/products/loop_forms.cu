// Products and sums in loops of every form that the pipeliner takes, for each number of iterations up to a few rounds
// of the stages.
// nvcc compiles this cleanly
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include <algorithm>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int kSide = 64, kDepth = 32, kSteps = 9, kLength = kDepth * kSteps;
using In = const __half* __restrict__;
using Ints = const int* __restrict__;
using Out = float* __restrict__;
using Sums = ct::tile<float, ct::shape<kSide, kSide>>;

__tile__ auto slab(const __half* array, int k) {
  return tx::load_at<ct::shape<kDepth, kSide>>(tx::span<const __half, 2>{array, kLength, kSide}, k, 0);
}
__tile__ Sums add_step(const __half* a, const __half* b, int k, Sums sums) {
  return ct::mma(ct::transpose(slab(a, k)), slab(b, k), sums);
}
__tile__ void put(float* out, Sums sums, int tile = 0) {
  ct::store(out + tile * kSide * kSide + ct::iota<ct::tile<int, ct::shape<kSide, kSide>>>(), sums);
}

// Each of these adds the steps below `count`.
__tile_global__ void with_break(In a, In b, Ints /*table*/, Out out, int count) {
  auto sums = ct::zeros<Sums>();
  for (int k = 0; k < kLength; k += kDepth) {
    if (k >= count * kDepth) break;
    sums = add_step(a, b, k, sums);
  }
  put(out, sums);
}

__tile_global__ void with_continue(In a, In b, Ints table, Out out, int count) {
  auto sums = ct::zeros<Sums>();
  for (int i : ct::irange(0, kSteps)) {
    const int step = table[i];
    if (step >= count) continue;
    sums = add_step(a, b, step * kDepth, sums);
  }
  put(out, sums);
}

__tile_global__ void with_while(In a, In b, Ints table, Out out, int count) {
  auto sums = ct::zeros<Sums>();
  int step = count - 1;
  while (step >= 0) {
    sums = add_step(a, b, step * kDepth, sums);
    step = table[kSteps + step];
  }
  put(out, sums);
}

[[cutile::hint(0, stages = 4)]]
__tile_global__ void with_gather(In a, In b, Ints table, Out out, int count) {
  auto sums = ct::zeros<Sums>();
  for (int k : ct::irange(0, count * kDepth, kDepth)) {
    const auto rows = ct::load(table + 2 * kSteps + tx::arange<kDepth, 0, 2>(k));
    const auto at = rows * kSide + tx::arange<kSide, 1, 2>();
    sums = ct::mma(ct::transpose(ct::load(a + at)), ct::load(b + at), sums);
  }
  put(out, sums);
}

__tile_global__ void with_side_load(In a, In b, Ints table, Out out, int count) {
  auto sums = ct::zeros<Sums>();
  for (int step : ct::irange(0, count))
    sums += add_step(a, b, step * kDepth, ct::zeros<Sums>()) * float(table[kSteps + step] - step + 2);
  put(out, sums);
}

// The second product runs late. Its left operand is the first's result, clamped so that it stays exact.
template <bool Breaks>
__tile_global__ void chained(In a, In b, Out out, int count) {
  const auto square = [](const __half* array, int k) {
    return tx::load_at<ct::shape<kSide, kSide>>(tx::span<const __half, 2>{array, kLength, kSide}, k, 0);
  };
  const auto queries = square(a, 0);
  auto sums = ct::zeros<Sums>();
  for (int k = 0; k < (Breaks ? kLength : count * kDepth); k += kDepth) {
    if (Breaks && k >= count * kDepth) break;
    const auto scores = ct::mma(queries, ct::transpose(square(a, k)), ct::zeros<Sums>());
    sums = ct::mma(ct::element_cast<__half>(ct::min(ct::max(scores, -4.0f), 4.0f)), square(b, k), sums * -1.0f);
  }
  put(out, sums);
}

__tile_global__ void work_queue(In a, In b, int* __restrict__ counter, Out out, int tiles) {
  while (true) {
    const int tile = ct::atomic_add(counter, 1, ct::memory_order_relaxed_t{});
    if (tile >= tiles) break;
    auto sums = ct::zeros<Sums>();
    for (int step : ct::irange(0, tile)) sums = add_step(a, b, step * kDepth, sums);
    put(out, sums, tile);
  }
}

// Its loads run ahead of an end that only the sums can tell.
__tile_global__ void until_large(const float* __restrict__ x, Out out, float limit) {
  auto sums = ct::zeros<ct::tile<float, ct::shape<kDepth, kSide>>>();
  for (int k : ct::irange(0, kLength, kDepth)) {
    sums += tx::load_at<ct::shape<kDepth, kSide>>(tx::span<const float, 2>{x, kLength, kSide}, k, 0);
    if (float(ct::reduce_max<0>(ct::reduce_max<1>(sums))) >= limit) break;
  }
  ct::store(out + ct::iota<ct::tile<int, ct::shape<kDepth, kSide>>>(), sums);
}

int main() {
  const auto left = expect::integers(kLength * kSide, 1), right = expect::integers(kLength * kSide, 2);
  const expect::Buffer<__half> a(left), b(right);
  // The steps in another order, the step before each, and the rows of each step backwards.
  const expect::Buffer<int> table(expect::table(1, 2 * kSteps + kLength, [](int, int i) {
    return i < kSteps ? i * 4 % kSteps : i < 2 * kSteps ? i - kSteps - 1 : (i - 2 * kSteps) ^ (kDepth - 1);
  }));
  const auto product = [&](int count, int row, int column) {
    return expect::sum(0, count * kDepth, [&](int k) { return left[k * kSide + row] * right[k * kSide + column]; });
  };
  const auto at = [](const std::vector<double>& array, int row, int column) {
    return row < kLength ? array[row * kSide + column] : 0;
  };
  const auto scores = expect::table(kSide, kLength + kSide, [&](int row, int key) {
    return std::clamp(expect::sum(0, kSide, [&](int i) { return at(left, row, i) * at(left, key, i); }), -4.0, 4.0);
  });

  for (const int count : {0, 1, 2, 3, kSteps}) {
    const auto check = [&](const char* name, auto want, auto launch) {
      const expect::Buffer<float> out(kSide * kSide);
      launch(out.data());
      expect::equal(expect::label("%s, %d steps", name, count), out, kSide, want);
    };
    const auto plain = [&](int row, int column) { return product(count, row, column); };
    check("break", plain, [&](float* out) { with_break<<<1, 1>>>(a.data(), b.data(), table.data(), out, count); });
    check("continue", plain,
          [&](float* out) { with_continue<<<1, 1>>>(a.data(), b.data(), table.data(), out, count); });
    check("while", plain, [&](float* out) { with_while<<<1, 1>>>(a.data(), b.data(), table.data(), out, count); });
    check("gather", plain, [&](float* out) { with_gather<<<1, 1>>>(a.data(), b.data(), table.data(), out, count); });
    check("side load", plain,
          [&](float* out) { with_side_load<<<1, 1>>>(a.data(), b.data(), table.data(), out, count); });
    const auto alternating = [&](int row, int column) {
      double sum = 0;
      for (int k = 0; k < count * kDepth; k += kDepth)
        sum = expect::sum(k, k + kSide,
                          [&](int key) { return scores[row * (kLength + kSide) + key] * at(right, key, column); }) -
              sum;
      return sum;
    };
    check("chain", alternating, [&](float* out) { chained<false><<<1, 1>>>(a.data(), b.data(), out, count); });
    check("chain with break", alternating,
          [&](float* out) { chained<true><<<1, 1>>>(a.data(), b.data(), out, count); });

    const expect::Buffer<float> ones(std::vector<double>(kLength * kSide, 1)), sums(kDepth * kSide);
    until_large<<<1, 1>>>(ones.data(), sums.data(), float(count));
    expect::equal(expect::label("sums up to %d", count), sums, kSide, [&](int, int) { return std::max(count, 1); });
  }

  constexpr int kTiles = 6;
  const expect::Buffer<int> counter(std::vector<double>{0});
  const expect::Buffer<float> tiles(kTiles * kSide * kSide);
  work_queue<<<2, 1>>>(a.data(), b.data(), counter.data(), tiles.data(), kTiles);
  expect::equal("work queue", tiles, kSide,
                [&](int row, int column) { return product(row / kSide, row % kSide, column); });
  return expect::finish("loop_forms");
}
