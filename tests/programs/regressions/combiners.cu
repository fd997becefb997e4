// Functions of reductions and scans that do more than arithmetic.
#include <tile2cu/tile.h>

#include <cassert>

#include "pitfalls/expect.h"

namespace tx = tile2cu;
using expect::Buffer;

constexpr int kFirst = 5000000, kCodes = 7;

/// The function would read far outside its table if it saw the padding of a layout.
template <int Rows, int Columns, int Axis>
__tile_global__ void fold(const int* __restrict__ codes, const int* __restrict__ table, int* totals, int* prefixes) {
  const auto at = ct::iota<ct::tile<int, ct::shape<Rows, Columns>>>();
  const auto look_up = [table](int a, int b) {
    assert(a >= kFirst && b >= kFirst);
    return table[(a - kFirst) * kCodes + (b - kFirst)];
  };
  const auto tile = ct::load(codes + at);
  ct::store(totals + tx::arange<Axis ? Rows : Columns, 1 - Axis, 2>(), tx::reduce<Axis>(look_up, tile));
  ct::store(prefixes + at, tx::scan<Axis>(look_up, tile));
}

template <int Rows, int Columns, int Axis>
void test_fold() {
  const auto x = expect::integers(Rows * Columns, 1, kFirst, kFirst + kCodes - 1);
  const Buffer<int> codes(x), totals(Axis ? Rows : Columns), prefixes(Rows * Columns);
  const Buffer<int> table(expect::table(kCodes, kCodes, [](int a, int b) { return kFirst + (a + b) % kCodes; }));
  fold<Rows, Columns, Axis><<<1, 1>>>(codes.data(), table.data(), totals.data(), prefixes.data());
  const auto prefix = [&](int row, int column) {
    const auto term = [&](int i) { return x[Axis ? row * Columns + i : i * Columns + column] - kFirst; };
    return kFirst + static_cast<int>(expect::sum(0, (Axis ? column : row) + 1, term)) % kCodes;
  };
  const std::string name = expect::label("%d x %d along %d", Rows, Columns, Axis);
  expect::equal("reduce " + name, totals, 1,
                [&](int i, int) { return Axis ? prefix(i, Columns - 1) : prefix(Rows - 1, i); });
  expect::equal("scan " + name, prefixes, Columns, prefix);
}

/// Euclid's loop divides, and would not end on some other values.
__tile_global__ void common_divisors(const int* numbers, int* out) {
  const auto divisor = [](int a, int b) {
    while (a % b != 0) {
      const int rest = a % b;
      a = b;
      b = rest;
    }
    return b;
  };
  const auto tile = ct::load(numbers + ct::iota<ct::tile<int, ct::shape<3, 45>>>());
  ct::store(out + tx::arange<3, 0, 2>(), tx::reduce<1>(divisor, tile));
}

void test_common_divisors() {
  const Buffer<int> numbers(expect::table(3, 45, [](int row, int i) { return (row + 5) * (i + 2); })), out(3);
  common_divisors<<<1, 1>>>(numbers.data(), out.data());
  expect::equal("common divisors", out, {5, 6, 7});
}

/// The function reads what the statement before it stores, and the statement after it overwrites.
template <bool Shared>
__tile_global__ void cheapest(const int* prices, int* scratch, int* best) {
  const auto i = tx::arange<512>();
  tx::shared<int, ct::shape<512>> cells;
  int* const costs = Shared ? cells.data() : scratch;
  for (int round = 0; round < 2; ++round) {
    ct::store(costs + i, ct::load(prices + i) * (1 - 2 * round));
    const auto cheaper = [=](int a, int b) { return costs[b] < costs[a] ? b : a; };
    best[2 * round] = static_cast<int>(tx::reduce<0>(cheaper, 511 - i));
    best[2 * round + 1] = static_cast<int>(ct::reduce_max<0>(ct::select(i == 511, tx::scan<0>(cheaper, 511 - i), 0)));
  }
}

template <bool Shared>
void test_cheapest() {
  const Buffer<int> prices(expect::table(1, 512, [](int, int i) { return std::abs(i - 300) + 1; })), costs(512),
      best(4);
  cheapest<Shared><<<1, 1>>>(prices.data(), costs.data(), best.data());
  expect::equal("positions of the least cost", best, {300, 300, 0, 0});
}

/// Work on tiles that does not depend on the arguments is done once, before the reduction.
__tile_global__ void capped_sum(const int* limits, int* out) {
  const auto limit = ct::load(limits + tx::arange<64>());
  const auto add = [&](int a, int b) { return ct::min(a + b, static_cast<int>(ct::reduce_max<0>(limit))); };
  *out = static_cast<int>(tx::reduce<0>(add, tx::arange<200>()));
}

void test_capped_sum() {
  const Buffer<int> limits(expect::table(1, 64, [](int, int i) { return i == 41 ? 1234 : 500; })), out(1);
  capped_sum<<<1, 1>>>(limits.data(), out.data());
  expect::equal("capped sum", out, {1234});
}

int main() {
  test_fold<5, 37, 0>();
  test_fold<5, 37, 1>();
  test_fold<1, 1000, 1>();
  test_fold<300, 3, 0>();
  test_common_divisors();
  test_cheapest<false>();
  test_cheapest<true>();
  test_capped_sum();
  return expect::finish("combiners");
}
