// Reductions and scans that share a barrier, and loops whose exchange alternates between two buffers.
#include <tile2cu/tile.h>

#include <algorithm>
#include <cmath>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;
using expect::Buffer;

constexpr int kLength = 1000, kRows = 5;

// `out` may be `in` for all that the compiler knows, so the second load must stay behind the first store.
__tile_global__ void in_place(const int* in, int* out) {
  const auto at = tx::arange<kLength>();
  *out = ct::sum(ct::load(in + at));
  out[1] = ct::reduce_max(ct::load(in + at));
}

__tile_global__ void moments(const float* __restrict__ x, float* __restrict__ out, float* __restrict__ running,
                             int rows) {
  const auto at = tx::arange<kLength>();
  for (int row : ct::irange(0, rows)) {
    const auto values = ct::load(x + row * kLength + at);
    out[row * 3] = ct::sum(values) * 2.0f;
    out[row * 3 + 1] = ct::sum(values * values);
    out[row * 3 + 2] = ct::reduce_min(values);
    ct::store(running + row * kLength + at, ct::partial_sum<0>(values));
  }
}

// The sum decides whether the loop goes on.
__tile_global__ void halve(const int* __restrict__ in, int* __restrict__ rounds) {
  auto values = ct::load(in + tx::arange<kLength>());
  int count = 0;
  do {
    values = values / 2;
    ++count;
  } while (int(ct::sum(values)) > 0);
  *rounds = count;
}

int main() {
  const auto x = expect::integers(kRows * kLength, 1, 1, 99);
  const std::vector<double> whole(x.begin(), x.begin() + kLength);
  const double total = expect::sum(0, kLength, [&](int i) { return x[i]; });

  const Buffer<int> both(whole);
  in_place<<<1>>>(both.data(), both.data());
  expect::equal("in place", both, 1, [&](int i, int /*column*/) { return i < 2 ? total : x[i]; });

  const Buffer<float> device_x(x), out(kRows * 3), running(kRows * kLength);
  moments<<<1>>>(device_x.data(), out.data(), running.data(), kRows);
  expect::equal("moments", out, 3, [&](int row, int column) {
    const double* values = &x[row * kLength];
    if (column == 2) return *std::min_element(values, values + kLength);
    return expect::sum(0, kLength, [&](int i) { return values[i] * (column == 0 ? 2 : values[i]); });
  });
  expect::equal("running sums", running, kLength, [&](int row, int column) {
    return expect::sum(0, column + 1, [&](int i) { return x[row * kLength + i]; });
  });

  const Buffer<int> device_whole(whole), rounds(1);
  halve<<<1>>>(device_whole.data(), rounds.data());
  expect::equal("rounds", rounds, 1, [&](int /*row*/, int /*column*/) {
    return std::floor(std::log2(*std::max_element(whole.begin(), whole.end()))) + 1;
  });
  return expect::finish("shared barriers");
}
