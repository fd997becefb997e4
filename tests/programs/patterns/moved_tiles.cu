// Tiles and parts of tiles that change their layout: within a thread, by shuffles, through a buffer, or by being loaded
// again.
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;

template <int... Lengths>
using Places = ct::tile<int, ct::shape<Lengths...>>;

// Adds part j of the rows and part j of the columns to every such part, for each j in turn.
template <class T, int Batch, int Side, int Part, int Warps, bool IsUnrolled>
[[cutile::hint(0, num_worker_warps_per_cta = Warps)]]
__tile_global__ void sweep(const T* __restrict__ in, T* __restrict__ out, int steps) {
  constexpr int kParts = Side / Part;
  const auto places = ct::iota<Places<Batch, kParts, Part, kParts, Part>>();
  auto a = ct::load(in + places);
  const auto step = [&](int j) {
    a = a + ct::extract<ct::shape<Batch, 1, Part, kParts, Part>>(a, 0, j, 0, 0, 0) -
        ct::extract<ct::shape<Batch, kParts, Part, 1, Part>>(a, 0, 0, 0, j, 0);
  };
  if constexpr (IsUnrolled) {
#pragma unroll
    for (int j = 0; j < kParts; ++j) step(j);
  } else {
    for (int j = 0; j < steps; ++j) step(j);
  }
  ct::store(out + places, a);
}

template <class T, int Batch, int Side, int Part, int Warps, bool IsUnrolled>
void test_sweep() {
  auto want = expect::integers(Batch * Side * Side, Side);
  const expect::Buffer<T> in(want), out(want.size());
  sweep<T, Batch, Side, Part, Warps, IsUnrolled><<<1>>>(in.data(), out.data(), Side / Part);
  for (int first = 0; first < Side; first += Part) {
    const auto old = want;
    for (int i = 0; i < Batch * Side * Side; ++i) {
      const int y = i / Side % Side, x = i % Side;
      want[i] += old[i + (first + y % Part - y) * Side] - old[i + first + x % Part - x];
    }
  }
  expect::equal(expect::label("%d sweeps of %d in parts of %d", Batch, Side, Part), out, want);
}

template <class T, int Rows, int Columns>
[[cutile::hint(0, num_worker_warps_per_cta = 1)]]
__tile_global__ void turn(const T* __restrict__ in, T* __restrict__ out) {
  const auto a = ct::load(in + ct::iota<Places<Rows, Columns>>());
  const auto b = ct::load(in + ct::iota<Places<Columns, Rows>>());
  ct::store(out + ct::iota<Places<Columns, Rows>>(),
            ct::transpose(ct::partial_sum<1>(a)) + b + ct::transpose(ct::sum<0>(a)) + ct::sum<0>(b));
}

template <class T, int Rows, int Columns>
void test_turn() {
  const auto values = expect::integers(Rows * Columns, Rows);
  const expect::Buffer<T> in(values), out(values.size());
  turn<T, Rows, Columns><<<1>>>(in.data(), out.data());
  expect::equal(expect::label("%d x %d turned", Rows, Columns), out, Rows, [&](int x, int y) {
    double sum = values[x * Rows + y];
    for (int i = 0; i < Columns; ++i) sum += (i <= x ? values[y * Columns + i] : 0) + values[i * Rows + y];
    for (int i = 0; i < Rows; ++i) sum += values[i * Columns + x];
    return sum;
  });
}

// The line is needed along both axes, and its transpose does not change in the loop.
__tile_global__ void outer(const int* __restrict__ in, int* __restrict__ out, int steps) {
  const auto line = ct::load(in + ct::iota<Places<1, 64>>()) + 1;
  const auto sums = ct::partial_sum<1>(line);
  for (int step = 0; step < steps; ++step)
    ct::store(out + step * 4096 + ct::iota<Places<64, 64>>(), line * ct::transpose(line) + ct::transpose(sums) * step);
}

void test_outer() {
  const auto values = expect::integers(64, 5);
  const expect::Buffer<int> in(values), out(2 * 4096);
  outer<<<1>>>(in.data(), out.data(), 2);
  expect::equal("outer product", out, 64, [&](int row, int x) {
    double sum = (values[x] + 1) * (values[row % 64] + 1);
    for (int i = 0; row >= 64 && i <= row % 64; ++i) sum += values[i] + 1;
    return sum;
  });
}

int main() {
  test_sweep<int, 4, 16, 1, 4, true>();
  test_sweep<int, 4, 16, 1, 4, false>();
  test_sweep<double, 1, 16, 2, 1, true>();
  test_sweep<float, 6, 12, 3, 3, true>();
  test_sweep<int, 2, 32, 8, 2, false>();
  test_sweep<int, 1, 40, 2, 4, false>();
  test_sweep<float, 1, 64, 4, 8, true>();
  test_turn<int, 2, 32>();
  test_turn<double, 8, 8>();
  test_turn<float, 16, 4>();
  test_turn<long long, 5, 12>();
  test_outer();
  return expect::finish("moved_tiles");
}
