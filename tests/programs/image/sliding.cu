// Sliding sums, minima and maxima along each axis, with lengths that runs divide and lengths that they do not.
// nvcc compiles this cleanly.
#include <tile2cu/tile.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "pitfalls/expect.h"

namespace tx = tile2cu;

enum class Filter : uint8_t { sum, min, max };

template <Filter Kind, int Axis, int Width, class T>
__tile__ auto slide(T x) {
  if constexpr (Kind == Filter::sum) return tx::sliding_sum<Axis, Width>(x);
  if constexpr (Kind == Filter::min) return tx::sliding_min<Axis, Width>(x);
  if constexpr (Kind == Filter::max) return tx::sliding_max<Axis, Width>(x);
}

constexpr int kPitch = 208;

template <Filter Kind, int H, int W, int KH, int KW, class T, class R>
__tile_global__ void box(const T* __restrict__ image, R* __restrict__ out) {
  auto halo = tx::load_at<ct::shape<H + KH - 1, W + KW - 1>>(tx::span<const T, 2>{image, H + KH, kPitch}, 1, 5);
  auto filtered = slide<Kind, 0, KH>(slide<Kind, 1, KW>(halo));
  static_assert(std::is_same_v<decltype(filtered), ct::tile<R, ct::shape<H, W>>>);
  tx::store_at(tx::span<R, 2>{out, H, W}, filtered, 0, 0);
}

template <Filter Kind, int H, int W, int KH, int KW, class T, class R = T>
void test_box(const char* what, int low, int high) {
  const auto pixels = expect::integers((H + KH) * kPitch, 1, low, high);
  const expect::Buffer<T> image(pixels);
  const expect::Buffer<R> out(H * W);
  box<Kind, H, W, KH, KW><<<1, 1>>>(image.data(), out.data());
  expect::equal(what, out, W, [&](int y, int x) {
    const auto window = expect::table(KH, KW, [&](int i, int j) { return pixels[(y + i + 1) * kPitch + x + j + 5]; });
    if (Kind == Filter::sum) return expect::sum(0, KH * KW, [&](int i) { return window[i]; });
    return Kind == Filter::min ? *std::min_element(window.begin(), window.end())
                               : *std::max_element(window.begin(), window.end());
  });
}

// Sums of squares in boxes, from a table of running sums. With `Sign` -1 the corners make no box.
template <int Sign>
__tile_global__ void from_table(const uint8_t* __restrict__ image, int* __restrict__ out) {
  auto halo =
      ct::element_cast<int>(tx::load_at<ct::shape<35, 49>>(tx::span<const uint8_t, 2>{image, 35, kPitch}, 0, 0));
  auto table = ct::partial_sum<0>(ct::partial_sum<1>(halo * halo));
  auto at = [&](int y, int x) { return tx::window<ct::shape<20, 32>>(table, y, x); };
  auto boxes =
      Sign > 0 ? at(14, 17) - (at(2, 17) + at(14, 1)) + at(2, 1) : at(14, 17) - at(2, 17) - at(14, 1) - at(2, 1);
  tx::store_at(tx::span<int, 2>{out, 20, 32}, boxes + tx::window<ct::shape<20, 32>>(halo, 1, 2), 0, 0);
}

template <int Sign>
void test_table(const char* what) {
  const auto pixels = expect::integers(35 * kPitch, 2, 0, 255);
  const expect::Buffer<uint8_t> image(pixels);
  const expect::Buffer<int> out(20 * 32);
  from_table<Sign><<<1, 1>>>(image.data(), out.data());
  const auto table = [&](int y, int x) {
    return expect::sum(0, (y + 1) * (x + 1),
                       [&](int i) { return std::pow(pixels[i / (x + 1) * kPitch + i % (x + 1)], 2); });
  };
  expect::equal(what, out, 32, [&](int y, int x) {
    return table(y + 14, x + 17) - table(y + 2, x + 17) - table(y + 14, x + 1) + Sign * table(y + 2, x + 1) +
           pixels[(y + 1) * kPitch + x + 2];
  });
}

int main() {
  using enum Filter;
  test_box<sum, 17, 17, 32, 32, uint8_t, int>("sums of bytes in one run", 0, 255);
  test_box<min, 16, 64, 13, 7, uint8_t>("minima of bytes", 0, 255);
  test_box<max, 37, 128, 18, 20, uint16_t>("maxima of pairs of rows", 0, 65535);
  test_box<max, 8, 96, 3, 33, int16_t>("maxima of shorts", -30000, 30000);
  test_box<sum, 37, 67, 9, 21, float>("sums of floats, of prime lengths", -50, 50);
  test_box<max, 1, 128, 1, 70, float>("maxima of one row", -9999, 9999);
  test_box<sum, 1, 6, 12, 6, int8_t, int>("a few sums of signed bytes", -128, 127);
  test_table<1>("boxes from a table");
  test_table<-1>("other sums from a table");
  return expect::finish("sliding");
}
