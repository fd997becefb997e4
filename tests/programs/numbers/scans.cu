// Reductions and scans of several tiles, and their options, against a sequential loop.
#include <tile2cu/tile.h>

#include <functional>

#include "pitfalls/expect.h"

namespace tx = tile2cu;
using expect::Buffer;

enum Options { kReverse = 1, kSeed = 2, kExclusive = 4, kSegments = 8 };
constexpr unsigned kEmptyFactor = 1, kEmptyTerm = 77;

/// Composes the maps `x -> a * x + b`, which do not commute.
template <int Rows, int Columns, int Axis, int Chosen>
__tile_global__ void compose(const unsigned* numbers, unsigned* out) {
  const auto at = ct::iota<ct::tile<int, ct::shape<Rows, Columns>>>();
  const auto factors = ct::load(numbers + at) | 1U, terms = ct::load(numbers + at) / 2U;
  const auto then = [](unsigned a, unsigned b, unsigned c, unsigned d) { return tx::pair{a * c, b * c + d}; };
  const auto seed = tx::seed(3U, ct::element_cast<unsigned>(tx::arange<Axis ? Rows : Columns, 1 - Axis, 2>()));
  const auto exclusive = tx::exclusive(kEmptyFactor, kEmptyTerm);
  const auto segments = tx::segments(terms % 7U == 0U);
  const auto scan = [&](auto... options) {
    constexpr auto kDirection = Chosen & kReverse ? tx::direction::reverse : tx::direction::forward;
    ct::store(out + at, tx::scan<Axis, kDirection>(then, factors, terms, options...).second);
  };
  constexpr int kRest = Chosen & ~kReverse;
  if constexpr (kRest == 0) scan();
  if constexpr (kRest == kSeed) scan(seed);
  if constexpr (kRest == kExclusive) scan(exclusive);
  if constexpr (kRest == kSegments) scan(segments);
  if constexpr (kRest == (kSeed | kSegments)) scan(segments, seed);
  if constexpr (kRest == (kSeed | kExclusive | kSegments)) scan(seed, exclusive, segments);
}

template <int Rows, int Columns, int Axis, int Chosen>
void test_compose() {
  const auto x = expect::integers(Rows * Columns, 1, 0, 1000);
  const Buffer<unsigned> numbers(x), out(Rows * Columns);
  compose<Rows, Columns, Axis, Chosen><<<1, 1>>>(numbers.data(), out.data());
  const std::string name = expect::label("%d x %d along %d with options %d", Rows, Columns, Axis, Chosen);
  expect::equal(name, out, Columns, [&](int row, int column) {
    const int length = Axis ? Columns : Rows, own = Axis ? column : row;
    bool is_empty = !(Chosen & kSeed);
    unsigned total = Axis ? row : column;
    for (int i = Chosen & kReverse ? length - 1 : 0;; i += Chosen & kReverse ? -1 : 1) {
      const auto number = static_cast<unsigned>(x[Axis ? row * Columns + i : i * Columns + column]);
      is_empty = is_empty || ((Chosen & kSegments) && number / 2 % 7 == 0);
      if (i == own && (Chosen & kExclusive)) return is_empty ? kEmptyTerm : total;
      total = (is_empty ? 0 : total * (number | 1)) + number / 2;
      is_empty = false;
      if (i == own) return total;
    }
  });
}

/// Welford's count, mean and sum of squared deviations.
__tile_global__ void moments(const float* x, float* out) {
  const auto values = ct::load(x + ct::iota<ct::tile<int, ct::shape<3, 200>>>());
  const auto join = [](int m, float mean_a, float squares_a, int n, float mean_b, float squares_b) {
    const float gap = mean_b - mean_a, share = static_cast<float>(n) / static_cast<float>(m + n);
    return tx::tuple{m + n, mean_a + gap * share, squares_a + squares_b + gap * gap * share * static_cast<float>(m)};
  };
  const auto ones = ct::ones<ct::tile<int, ct::shape<3, 200>>>();
  const auto [count, mean, squares] = tx::reduce<1>(join, ones, values, values * 0.0F, tx::seed(50, 0.0F, 0.0F));
  ct::store(out + tx::arange<3, 0, 2>() * 3 + tx::arange<3, 1, 2>(),
            ct::cat<1>(ct::element_cast<float>(count), ct::cat<1>(mean, squares)));
}

void test_moments() {
  const auto x = expect::integers(600, 2, -9, 20);
  const Buffer<float> values(x), out(9);
  moments<<<1, 1>>>(values.data(), out.data());
  expect::within("moments, after 50 zeros", out, 3, 0.05, [&](int row, int which) {
    const double sum = expect::sum(0, 200, [&](int i) { return x[row * 200 + i]; });
    const double squares = expect::sum(0, 200, [&](int i) { return x[row * 200 + i] * x[row * 200 + i]; });
    return which == 0 ? 250 : which == 1 ? sum / 250 : squares - sum * sum / 250;
  });
}

/// The last result of one tile is the seed of the next.
__tile_global__ void running_sums(const int* x, int* out, int n) {
  int carry = 0;
  for (const int first : ct::irange(0, n, 96)) {
    const auto at = tx::arange<96>(first);
    const auto sums = tx::scan<0>(std::plus<>{}, ct::load(x + at), tx::seed(carry));
    ct::store(out + at, sums);
    carry = sums[95];
  }
}

void test_running_sums() {
  const auto x = expect::integers(288, 3);
  const Buffer<int> numbers(x), out(288);
  running_sums<<<1, 1>>>(numbers.data(), out.data(), 288);
  expect::equal("running sums", out, 288,
                [&](int, int i) { return expect::sum(0, i + 1, [&](int j) { return x[j]; }); });
}

int main() {
  test_compose<5, 37, 1, kSeed>();
  test_compose<16, 128, 0, kSeed | kReverse>();
  test_compose<1, 1000, 1, kExclusive>();
  test_compose<32, 32, 1, kExclusive | kReverse>();
  test_compose<3, 300, 1, kSegments>();
  test_compose<100, 3, 0, kSeed | kSegments>();
  test_compose<8, 64, 1, kSeed | kExclusive | kSegments | kReverse>();
  test_compose<7, 1, 1, kSeed | kExclusive | kSegments>();
  test_moments();
  test_running_sums();
  return expect::finish("scans");
}
