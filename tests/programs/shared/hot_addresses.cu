// Atomic updates that the compiler combines, or spreads over copies of a shared array, add up to the same.
#include <tile2cu/tile.h>

#include <algorithm>
#include <functional>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;
using expect::Buffer;

constexpr auto relaxed = ct::memory_order::relaxed;
constexpr int kTile = 200, kStart = 5;

enum class Kind { add, subtract, bit_and, bit_or, bit_xor, max, min };

template <Kind K>
__tile__ void update(auto pointers, auto values, auto mask) {
  if constexpr (K == Kind::add) ct::atomic_add_masked<relaxed>(pointers, values, mask);
  if constexpr (K == Kind::subtract) ct::atomic_sub_masked<relaxed>(pointers, values, mask);
  if constexpr (K == Kind::bit_and) ct::atomic_and_masked<relaxed>(pointers, values, mask);
  if constexpr (K == Kind::bit_or) ct::atomic_or_masked<relaxed>(pointers, values, mask);
  if constexpr (K == Kind::bit_xor) ct::atomic_xor_masked<relaxed>(pointers, values, mask);
  if constexpr (K == Kind::max) ct::atomic_max_masked<relaxed>(pointers, values, mask);
  if constexpr (K == Kind::min) ct::atomic_min_masked<relaxed>(pointers, values, mask);
}

// Each key has a row of two cells, after a row that stays as it was. The last cell of `out` gets every value.
template <Kind K, class E, int Keys>
__tile_global__ void by_key(const int* __restrict__ keys, const E* __restrict__ values, E* __restrict__ out, int n) {
  constexpr int kCells = 2 * (Keys + 1);
  tx::shared<E, ct::shape<Keys + 1, 2>> cells;
  cells.store(E(kStart));
  for (int first : ct::irange(0, n, kTile)) {
    auto index = tx::arange<kTile, 0, 2>(first);
    auto column = tx::arange<2, 1, 2>();
    auto key = ct::load_masked(keys + index, index < n, -1);
    auto pair = ct::load_masked(values + 2 * index + column, index < n);
    update<K>(cells.data() + 2 + 2 * key + column, pair, key >= 0);
    update<K>(ct::broadcast<ct::shape<kTile, 2>>(out + kCells), pair, key >= 0);
  }
  ct::store(out + ct::iota<ct::tile<int, ct::shape<Keys + 1, 2>>>(), cells.load());
}

template <Kind K, class E, int Keys>
void test(const char* name, auto combine) {
  for (const int n : {0, 3 * kTile + 7}) {
    const auto keys = expect::integers(n, 1, -1, Keys - 1), values = expect::integers(2 * n, 2, -9, 9);
    std::vector<double> want(2 * (Keys + 1) + 1, kStart);
    const Buffer<int> device_keys(keys);
    const Buffer<E> device_values(values), out(want);
    by_key<K, E, Keys><<<1, 1>>>(device_keys.data(), device_values.data(), out.data(), n);
    for (int i = 0; i < 2 * n; ++i) {
      if (keys[i / 2] < 0) continue;
      for (double* cell : {&want[2 + 2 * int(keys[i / 2]) + i % 2], &want.back()})
        *cell = double(combine(E(*cell), E(values[i])));
    }
    expect::equal(expect::label("%s of %d", name, n), out, want);
  }
}

// The counts are read in the loop, so no update may wait for its end.
__tile_global__ void watched(int* __restrict__ out, int rounds) {
  tx::shared<int, ct::shape<4>> counts;
  counts.store(0);
  for (int round = 0; round < rounds; ++round) {
    ct::atomic_add<relaxed>(counts.data() + tx::arange<128>(round) % 3, 1);
    ct::store(out + tx::arange<4>(4 * round), counts.load());
  }
}

int main() {
  test<Kind::add, float, 3>("add", std::plus());
  test<Kind::add, long long, 200>("wide add", std::plus());
  test<Kind::subtract, int, 1>("subtract", std::minus());
  test<Kind::bit_and, int, 150>("and", std::bit_and());
  test<Kind::bit_or, int, 150>("or", std::bit_or());
  test<Kind::bit_xor, int, 7>("xor", std::bit_xor());
  test<Kind::max, int, 300>("max", std::ranges::max);
  test<Kind::min, long long, 300>("min", std::ranges::min);

  const Buffer<int> counts(3 * 4);
  watched<<<1, 1>>>(counts.data(), 3);
  expect::equal("watched", counts, {43, 43, 42, 0, 85, 86, 85, 0, 128, 128, 128, 0});
  return expect::finish("hot_addresses");
}
