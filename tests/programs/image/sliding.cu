// Sliding sums, minima and maxima along each axis, with lengths that runs divide and lengths that they do not.
// nvcc compiles this cleanly.
#include <tile2cu/tile.h>

#include <algorithm>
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

int main() {
  using enum Filter;
  test_box<sum, 17, 17, 32, 32, uint8_t, int>("sums of bytes in one run", 0, 255);
  test_box<min, 16, 64, 5, 7, uint8_t>("minima of bytes", 0, 255);
  test_box<max, 8, 96, 3, 33, int16_t>("maxima of shorts", -30000, 30000);
  test_box<sum, 37, 67, 9, 21, float>("sums of floats, of prime lengths", -50, 50);
  test_box<max, 1, 128, 1, 70, float>("maxima of one row", -9999, 9999);
  test_box<sum, 1, 6, 12, 6, int8_t, int>("a few sums of signed bytes", -128, 127);
  return expect::finish("sliding");
}
