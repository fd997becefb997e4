// Running selections, sorts of keys with few bits, and gathers along one axis.
// nvcc compiles this cleanly.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include <algorithm>
#include <numeric>

#include "pitfalls/expect.h"

namespace tx = tile2cu;
using expect::Buffer;

/// The positions of `line` from the largest down, or the other way. NaN is above all, and equals keep their order.
std::vector<int> order_of(const std::vector<double>& line, bool descends) {
  std::vector<int> order(line.size());
  std::iota(order.begin(), order.end(), 0);
  const auto is_below = [&](int a, int b) { return !std::isnan(line[a]) && !(line[a] >= line[b]); };
  std::ranges::stable_sort(order, [&](int a, int b) { return descends ? is_below(b, a) : is_below(a, b); });
  return order;
}

constexpr int kSteps = 5, kLeast = -100;

/// Stores the list and the positions of each step.
template <class E, int Rows, int Columns, int Kept, bool ListFirst>
__tile_global__ void running(const E* in, E* lists, int* positions, int steps) {
  const auto places = ct::iota<ct::tile<int, ct::shape<Rows, Kept>>>();
  auto best = ct::element_cast<E>(ct::full<ct::tile<float, ct::shape<Rows, Kept>>>(kLeast));
  for (const int step : ct::irange(0, steps)) {
    const auto next = ct::load(in + step * Rows * Columns + ct::iota<ct::tile<int, ct::shape<Rows, Columns>>>());
    const auto [top, at] = tx::top_k<Kept, 1>(ListFirst ? ct::cat<1>(best, next) : ct::cat<1>(next, best));
    best = top;
    ct::store(lists + step * Rows * Kept + places, top);
    ct::store(positions + step * Rows * Kept + places, at);
  }
}

template <class E, int Rows, int Columns, int Kept, bool ListFirst>
void test_running() {
  // The rows rise, fall, or have many ties.
  const auto noise = expect::integers(kSteps * Rows * Columns, 1, -20, 20);
  const auto x = expect::table(kSteps * Rows, Columns, [&](int line, int i) -> double {
    const int row = line % Rows, trend = (line / Rows * Columns + i) / 2;
    const double number = noise[line * Columns + i];
    if (!std::is_integral_v<E> && row == 3 && number == 0) return i % 2 ? NAN : -INFINITY;
    return row % 4 == 1 ? trend : row % 4 == 2 ? -trend : number;
  });
  std::vector<double> want_lists, want_positions;
  for (int line = 0; line < kSteps * Rows; ++line) {
    std::vector<double> all(x.begin() + line * Columns, x.begin() + (line + 1) * Columns);
    for (int i = 0; i < Kept; ++i)
      all.insert(ListFirst ? all.begin() + i : all.end(), line < Rows ? kLeast : want_lists[(line - Rows) * Kept + i]);
    const std::vector<int> order = order_of(all, true);
    for (int i = 0; i < Kept; ++i) {
      want_lists.push_back(all[order[i]]);
      want_positions.push_back(order[i]);
    }
  }
  const Buffer<E> in(x), lists(kSteps * Rows * Kept);
  const Buffer<int> positions(kSteps * Rows * Kept);
  running<E, Rows, Columns, Kept, ListFirst><<<1, 1>>>(in.data(), lists.data(), positions.data(), kSteps);
  const std::string name = expect::label("the %d best of %d x %d", Kept, Rows, Columns);
  expect::equal(name, lists, want_lists);
  expect::equal("positions of " + name, positions, want_positions);
}

/// The scores lie in the registers of tensor cores.
__tile_global__ void best_products(const __half* a, const __half* b, float* out, int steps) {
  const auto left = ct::load(a + ct::iota<ct::tile<int, ct::shape<64, 16>>>());
  auto best = ct::full<ct::tile<float, ct::shape<64, 6>>>(-INFINITY);
  for (const int step : ct::irange(0, steps)) {
    const auto right = ct::load(b + step * 16 * 32 + ct::iota<ct::tile<int, ct::shape<16, 32>>>());
    best =
        tx::top_k<6, 1>(ct::cat<1>(best, -ct::mma(left, right, ct::zeros<ct::tile<float, ct::shape<64, 32>>>()))).first;
  }
  ct::store(out + ct::iota<ct::tile<int, ct::shape<64, 6>>>(), best);
}

void test_best_products() {
  const auto x = expect::integers(64 * 16, 2), y = expect::integers(3 * 16 * 32, 3);
  const Buffer<__half> a(x), b(y);
  const Buffer<float> out(64 * 6);
  best_products<<<1, 1>>>(a.data(), b.data(), out.data(), 3);
  expect::equal("best products", out, 6, [&](int row, int i) {
    const auto all = expect::table(3, 32, [&](int step, int j) {
      return -expect::sum(0, 16, [&](int k) { return x[row * 16 + k] * y[(step * 16 + k) * 32 + j]; });
    });
    return all[order_of(all, true)[i]];
  });
}

/// Twice, so that the second sort takes over the buffers of the first.
template <class E, int Length, int Mask, tx::order Order>
__tile_global__ void by_digit(const E* in, E* keys, int* positions, int rounds) {
  for (const int round : ct::irange(0, rounds)) {
    const auto at = tx::arange<Length>(round * Length);
    const auto [sorted, order] = tx::sort_by_key<0, Order>(ct::load(in + at) & static_cast<E>(Mask), at);
    ct::store(keys + at, sorted);
    ct::store(positions + at, order);
  }
}

template <class E, int Length, int Mask, tx::order Order>
void test_by_digit() {
  auto x = expect::integers(2 * Length, 4, -90, 127);
  const Buffer<E> in(x), keys(2 * Length);
  const Buffer<int> positions(2 * Length);
  by_digit<E, Length, Mask, Order><<<1, 1>>>(in.data(), keys.data(), positions.data(), 2);
  for (double& each : x) each = static_cast<int>(each) & Mask;
  const std::vector<int> orders[] = {order_of({x.begin(), x.begin() + Length}, Order == tx::order::descending),
                                     order_of({x.begin() + Length, x.end()}, Order == tx::order::descending)};
  const std::string name = expect::label("%d keys under the mask %d", Length, Mask);
  expect::equal(name, keys, Length, [&](int round, int i) { return x[round * Length + orders[round][i]]; });
  expect::equal("positions of " + name, positions, Length,
                [&](int round, int i) { return round * Length + orders[round][i]; });
}

template <int Rows, int Columns>
__tile_global__ void permuted(const int* in, int* out) {
  const auto at = ct::iota<ct::tile<int, ct::shape<Rows, Columns>>>();
  const auto x = ct::load(in + at);
  const auto within_rows = tx::gather(x + 1, tx::arange<Rows, 0, 2>(), x % Columns);
  ct::store(out + at, tx::gather(within_rows, Rows - 1 - tx::arange<Rows, 0, 2>(), tx::arange<Columns, 1, 2>()));
}

template <int Rows, int Columns>
void test_permuted() {
  const auto x = expect::integers(Rows * Columns, 5, 0, 9999);
  const Buffer<int> in(x), out(Rows * Columns);
  permuted<Rows, Columns><<<1, 1>>>(in.data(), out.data());
  expect::equal(expect::label("permuted %d x %d", Rows, Columns), out, Columns, [&](int row, int i) {
    const int first = (Rows - 1 - row) * Columns;
    return x[first + static_cast<int>(x[first + i]) % Columns] + 1;
  });
}

int main() {
  test_running<float, 16, 128, 16, true>();
  test_running<__half, 5, 37, 3, false>();
  test_running<long long, 4, 100, 40, true>();
  test_running<int, 1, 64, 1, true>();
  test_best_products();
  test_by_digit<int, 4096, 255, tx::order::ascending>();
  test_by_digit<int8_t, 1000, -1, tx::order::descending>();
  test_by_digit<long long, 600, 1, tx::order::ascending>();
  test_permuted<8, 32>();
  test_permuted<3, 50>();
  test_permuted<64, 4>();
  return expect::finish("known_keys");
}
