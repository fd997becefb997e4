// A selection spreads three lines over four warps, and then all four need what is combined across those lines.
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int kLines = 3, kLength = 66, kKept = 9, kOutputs = 512;

template <int Warps>
[[cutile::hint(0, num_worker_warps_per_cta = Warps)]]
__tile_global__ void total_of_best(const int* __restrict__ in, int* __restrict__ out) {
  const auto best = tx::top_k<kKept, 1>(ct::load(in + ct::iota<ct::tile<int, ct::shape<kLines, kLength>>>())).first;
  ct::store(out + tx::arange<kOutputs>(), tx::arange<kOutputs>(ct::sum(best)));
}

template <int Warps>
void test() {
  std::vector<double> values;
  for (int line = 0; line < kLines; ++line) {
    for (int at = 0; at < kLength; ++at) values.push_back(1000 * line + at * 5 % kLength);
  }
  const expect::Buffer<int> in(values), out(kOutputs);
  total_of_best<Warps><<<1>>>(in.data(), out.data());
  const double total = expect::sum(0, kLines * kKept, [](int i) {
    const int line = i % kLines, rank = i / kLines;
    return line * 1000 + kLength - 1 - rank;
  });
  expect::equal(expect::label("%d warps", Warps), out, kOutputs, [&](int, int at) { return total + at; });
}

int main() {
  test<4>();
  test<5>();
  test<7>();
  return expect::finish("uneven_warps");
}
