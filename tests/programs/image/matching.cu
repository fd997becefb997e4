// Sums of narrow pixels, of their products and of their differences, as block matching takes them: a word at a time,
// in patches that threads hold with padding, and shared among the iterations of a loop.
// nvcc compiles this cleanly.
#include <tile2cu/tile.h>

#include <algorithm>
#include <cstdint>
#include <limits>

#include "pitfalls/expect.h"

namespace tx = tile2cu;

enum class Term : uint8_t { product, distance, spread, square };

template <Term Kind, class T>
__tile__ auto terms(T a, T b) {
  if constexpr (Kind == Term::product) return a * b;
  if constexpr (Kind == Term::distance) return ct::abs(a - b);
  if constexpr (Kind == Term::spread) return ct::max(a, b) - ct::min(b, a);
  if constexpr (Kind == Term::square) return (a - b) * (a - b);
}

double term(Term kind, double a, double b) {
  return kind == Term::product ? a * b : kind == Term::square ? (a - b) * (a - b) : std::abs(a - b);
}

constexpr int kRows = 2, kShifts = 9, kPitch = 96;

// Gives each shift's score, the first shift with the lowest, and the sum of the patch and of each of its rows.
template <Term Kind, int H, int W, int Warps, class Sum, class A, class B>
[[cutile::hint(0, num_worker_warps_per_cta = Warps)]]
__tile_global__ void match(const A* __restrict__ good, const B* __restrict__ test, Sum* __restrict__ out) {
  using Patch = ct::shape<H, W>;
  auto patch = ct::element_cast<Sum>(tx::load_at<Patch>(tx::span<const A, 2>{good, H, kPitch}, 0, 0));
  auto halo = ct::element_cast<Sum>(
      tx::load_at<ct::shape<H + kRows - 1, W + kShifts - 1>>(tx::span<const B, 2>{test, H + kRows, kPitch}, 0, 3));
  Sum lowest = 0;
  int best = -1;
  for (int dy = 0; dy < kRows; ++dy) {
    for (int dx = -4; dx <= 4; ++dx) {
      const Sum score = ct::sum(terms<Kind>(patch, tx::window<Patch>(halo, dy, dx + 4)));
      out[dy * kShifts + dx + 4] = score;
      if (best < 0 || score < lowest) lowest = score, best = dy * kShifts + dx + 4;
    }
  }
  out[kRows * kShifts] = static_cast<Sum>(best);
  out[kRows * kShifts + 1] = ct::sum(patch);
  ct::store(out + kRows * kShifts + 2 + tx::arange<H, 0, 2>(), ct::sum<1>(patch));
}

/// All of an integer type's values, and floats small enough for exact sums.
template <class T>
std::vector<double> pixels(int count, unsigned seed) {
  if constexpr (std::is_integral_v<T>)
    return expect::integers(count, seed, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  return expect::integers(count, seed, -20, 20);
}

template <Term Kind, int H, int W, int Warps, class Sum, class A, class B = A>
void test_match(const char* what) {
  const auto good = pixels<A>(H * kPitch, 1), test = pixels<B>((H + kRows) * kPitch, 2);
  const auto over_patch = [](auto f) {
    return expect::sum(0, H * W, [&](int i) { return f(i / W * kPitch + i % W); });
  };
  auto wanted = expect::table(kRows, kShifts, [&](int dy, int dx) {
    return over_patch([&](int at) { return term(Kind, good[at], test[at + dy * kPitch + dx + 3]); });
  });
  wanted.push_back(static_cast<double>(std::min_element(wanted.begin(), wanted.end()) - wanted.begin()));
  wanted.push_back(over_patch([&](int at) { return good[at]; }));
  for (int y = 0; y < H; ++y) wanted.push_back(expect::sum(0, W, [&](int x) { return good[y * kPitch + x]; }));
  for (const int misalignment : {0, 1}) {
    const expect::Buffer<A> a(good, misalignment);
    const expect::Buffer<B> b(test, misalignment);
    const expect::Buffer<Sum> out(static_cast<int>(wanted.size()));
    match<Kind, H, W, Warps><<<1, 1>>>(a.data(), b.data(), out.data());
    expect::equal(what, out, 1, [&](int i, int /*column*/) { return wanted[i]; });
  }
}

int main() {
  using enum Term;
  test_match<product, 32, 32, 1, int, uint8_t>("products of bytes");
  test_match<product, 13, 21, 2, int, int8_t, uint8_t>("products of mixed signs, padded");
  test_match<product, 8, 14, 1, long long, int8_t, uint16_t>("products of bytes and shorts");
  test_match<distance, 19, 30, 4, int, int8_t>("distances of signed bytes");
  test_match<spread, 16, 16, 1, float, uint8_t>("distances of bytes, as floats");
  test_match<distance, 16, 24, 1, int, int16_t>("distances of shorts");
  test_match<square, 9, 35, 1, unsigned, uint8_t>("squared distances of bytes");
  test_match<product, 32, 8, 1, float, float>("products of floats");
  test_match<square, 12, 60, 3, float, float>("squared distances of floats, padded");
  return expect::finish("matching");
}
