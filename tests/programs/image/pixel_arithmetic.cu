// Literals, saturation, differences, rounding and wide sums, at the ends of each type's range.
// nvcc compiles this cleanly
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include <algorithm>
#include <limits>

#include "pitfalls/expect.h"

namespace tx = tile2cu;

constexpr int N = 64;
using Row = ct::shape<N>;

template <class E, size_t Length = N>
using Line = ct::tile<E, ct::shape<Length>>;

template <class E>
__tile__ auto places(E* data, int row = 0) {
  return data + tx::arange<N>(row * N);
}

static_assert(std::is_same_v<decltype(255 - Line<uint8_t>{}), Line<uint8_t>>);
static_assert(std::is_same_v<decltype(Line<uint8_t>{} * 0.5f), Line<float>>);
static_assert(std::is_same_v<decltype(tx::abs_diff(Line<int8_t>{}, 1)), Line<uint8_t>>);
static_assert(std::is_same_v<decltype(tx::wide_sum(Line<uint16_t, 32768>{})), int>);
static_assert(std::is_same_v<decltype(tx::wide_sum(Line<uint16_t, 32769>{})), long long>);
static_assert(std::is_same_v<decltype(tx::wide_sum(Line<int16_t, 65536>{})), int>);
static_assert(std::is_same_v<decltype(tx::wide_sum(Line<int16_t, 65537>{})), long long>);
static_assert(std::is_same_v<decltype(tx::wide_sum(Line<__half>{})), float>);

// Each pair of eight values.
template <class E>
__tile_global__ void pairs(const E* values, double* out) {
  auto a = ct::load(values + tx::arange<N>() / 8), b = ct::load(values + tx::arange<N>() % 8);
  ct::store(places(out, 0), tx::add_sat(a, b));
  ct::store(places(out, 1), tx::sub_sat(a, b));
  ct::store(places(out, 2), tx::abs_diff(a, b));
  ct::store(places(out, 3), tx::sub_sat(a, 100));
  ct::store(places(out, 4), tx::wide_partial_sum<0>(a));
  ct::store(places(out, 5), tx::wide_sum(a) + tx::count(a));
}

template <class E>
void test_pairs(const char* name) {
  const double low = std::numeric_limits<E>::min(), high = std::numeric_limits<E>::max();
  const std::vector<double> values{low, low + 1, low < 0 ? -1.0 : 2.0, 0, 1, 101, high - 1, high};
  const expect::Buffer<E> in(values);
  const expect::Buffer<double> out(6 * N);
  pairs<<<1, 1>>>(in.data(), out.data());
  const auto first = [&](int i) { return values[i / 8]; };
  expect::equal(name, out, N, [&](int row, int i) {
    const double a = first(i), b = values[i % 8];
    const double results[] = {std::clamp(a + b, low, high),
                              std::clamp(a - b, low, high),
                              std::abs(a - b),
                              std::max(a - 100, low),
                              expect::sum(0, i + 1, first),
                              expect::sum(0, N, [&](int k) { return first(k) + (first(k) != 0); })};
    return results[row];
  });
}

__tile_global__ void literals(const uint16_t* pixels, uint16_t* out, unsigned* total) {
  constexpr long kMask = 0xFFF;
  auto p = ct::load(places(pixels));
  const auto plus = [&](int step) { return p + step; };
  ct::store(places(out, 0), 65535 - p);
  ct::store(places(out, 1), p & kMask);
  ct::store(places(out, 2), p & ~15);
  ct::store(places(out, 3), ct::select(p > 70000 || p < -1, 1, ct::min(p, 30000)));
  ct::store(places(out, 4), ct::fma(p, 3, plus(7)));
  ct::store(places(out, 5), 9);
  for (int i = 0; i < 2; ++i) p /= 3;
  tx::store_at(tx::span<uint16_t, 2>{out, 7, N}, p, 6, 0);
  ct::atomic_add_masked<ct::memory_order::relaxed>(total + tx::arange<N>() * 0, 2, ct::element_cast<unsigned>(p) >= 0);
}

void test_literals() {
  const std::vector<double> values = expect::integers(N, 1, 0, 65535);
  const expect::Buffer<uint16_t> pixels(values), out(7 * N);
  const expect::Buffer<unsigned> total(std::vector<double>{0});
  literals<<<1, 1>>>(pixels.data(), out.data(), total.data());
  expect::equal("literals", out, N, [&](int row, int i) {
    const int p = int(values[i]);
    const int results[] = {65535 - p, p & 0xFFF, p & ~15, std::min(p, 30000), (4 * p + 7) & 0xFFFF, 9, p / 9};
    return results[row];
  });
  expect::equal("a literal in an atomic", total, {2 * N});
}

// Every way to write memory takes integers for floats.
__tile_global__ void to_floats(const uint8_t* pixels, float* out) {
  const tx::span<float, 2> rows{out, 8, N};
  auto p = ct::load(places(pixels));
  tx::shared<float, Row> held;
  held.store(p);
  ct::store(places(out, 0), p);
  tx::store_at(rows, p, 1, 0);
  ct::partition_view{rows, ct::shape<1, N>{}}.store(p, 2, 0);
  ct::store(places(out, 3), 0);
  ct::atomic_add<ct::memory_order::relaxed>(places(out, 3), p);
  ct::store(places(out, 4), held.load());
  ct::store(places(out, 5), tx::with_window(ct::zeros<Line<float>>(), p, 0));
  ct::store(places(out, 6), p * 0.5f + 0.5f * p);
  ct::store(places(out, 7), ct::max(p, -0.5f));
}

void test_floats() {
  const std::vector<double> values = expect::integers(N, 2, 0, 255);
  const expect::Buffer<uint8_t> pixels(values);
  const expect::Buffer<float> out(8 * N);
  to_floats<<<1, 1>>>(pixels.data(), out.data());
  expect::equal("integers to floats", out, N, [&](int, int i) { return values[i]; });
}

template <class E>
__tile_global__ void roundings(const E* values, float* out) {
  auto x = ct::load(places(values));
  ct::store(places(out, 0), ct::element_cast<float>(tx::round(x)));
  ct::store(places(out, 1), ct::element_cast<float>(tx::rint(x)));
  ct::store(places(out, 2), 1 / ct::element_cast<float>(tx::round(x)) < 0);
}

template <class E>
void test_roundings(const char* name, double below_half, double last_tie) {
  std::vector<double> values{below_half, -below_half, last_tie, -last_tie, 2 * last_tie, -0.0, INFINITY, NAN};
  while (values.size() < N) values.push_back(0.25 * double(values.size()) - 9);
  const expect::Buffer<E> in(values);
  const expect::Buffer<float> out(3 * N);
  roundings<<<1, 1>>>(in.data(), out.data());
  expect::equal(name, out, N, [&](int row, int i) {
    return row == 0 ? std::round(values[i]) : row == 1 ? std::rint(values[i]) : 1 / std::round(values[i]) < 0;
  });
}

int main() {
  test_pairs<uint8_t>("uint8_t");
  test_pairs<int8_t>("int8_t");
  test_pairs<uint16_t>("uint16_t");
  test_pairs<int16_t>("int16_t");
  test_pairs<unsigned>("unsigned");
  test_pairs<int>("int");
  test_literals();
  test_floats();
  test_roundings<float>("rounding floats", 0x1.fffffep-2, 0x1p23 - 0.5);
  test_roundings<__half>("rounding halves", 0x1.ffcp-2, 1023.5);
  return expect::finish("pixel arithmetic");
}
