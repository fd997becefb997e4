// Tiles that are taken apart and joined, within each thread where the layouts allow and else through shared memory.
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

template <int... Lengths>
using Ints = ct::tile<int, ct::shape<Lengths...>>;

// (a, b) becomes (a - 2b, 3a + b), where the two lie `Distance` apart.
template <int Groups, int Distance>
__tile_global__ void mix(const int* __restrict__ in, int* __restrict__ out) {
  const auto places = ct::iota<Ints<Groups * 2 * Distance>>();
  const auto both = ct::reshape(ct::load(in + places), ct::shape<Groups, 2, Distance>{});
  constexpr ct::shape<Groups, 1, Distance> kOne;
  const auto a = ct::extract(both, kOne, 0, 0, 0), b = ct::extract(both, kOne, 0, 1, 0);
  ct::store(out + places, ct::reshape(ct::cat<1>(a - 2 * b, 3 * a + b), ct::shape<Groups * 2 * Distance>{}));
}

template <int Groups, int Distance>
void test_mix() {
  const auto values = expect::integers(Groups * 2 * Distance, 1, -99, 99);
  const expect::Buffer<int> in(values), out(values.size());
  mix<Groups, Distance><<<1>>>(in.data(), out.data());
  expect::equal(expect::label("%d groups, %d apart", Groups, Distance), out, 2 * Distance, [&](int group, int at) {
    const int first = group * 2 * Distance + at % Distance;
    return at < Distance ? values[first] - 2 * values[first + Distance] : 3 * values[first] + values[first + Distance];
  });
}

// A window of rows moves down by `Step` at a time, and takes in the rows' numbers.
template <int Step>
__tile_global__ void scroll(const int* __restrict__ in, int* __restrict__ out, int steps) {
  const auto places = ct::iota<Ints<4 * Step, 128>>();
  auto rows = ct::load(in + places);
  for (int step = 0; step < steps; ++step) {
    const auto part = [&](int index) { return ct::extract(rows, ct::shape<Step, 128>{}, index, 0); };
    const auto fresh = ct::broadcast(tx::arange<Step, 0, 2>((4 + step) * Step), ct::shape<Step, 128>{});
    rows = ct::cat<0>(ct::cat<0>(ct::cat<0>(part(1), part(2)), part(3)), fresh);
  }
  ct::store(out + places, rows);
}

template <int Step>
void test_scroll(int steps) {
  const auto values = expect::integers(4 * Step * 128, 2, -99, 99);
  const expect::Buffer<int> in(values), out(values.size());
  scroll<Step><<<1>>>(in.data(), out.data(), steps);
  expect::equal(expect::label("%d steps of %d rows", steps, Step), out, 128, [&](int row, int column) {
    const int source = row + steps * Step;
    return source < 4 * Step ? values[source * 128 + column] : source;
  });
}

int main() {
  test_mix<1024, 1>();
  test_mix<256, 2>();
  test_mix<16, 64>();
  test_mix<1, 1024>();
  test_mix<100, 3>();
  test_scroll<1>(2);
  test_scroll<4>(3);
  test_scroll<6>(1);
  return expect::finish("joined_tiles");
}
