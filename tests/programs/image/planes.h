// Images of one channel with a pitch, in the sizes that lead to different code.
#pragma once

#include <cuda_fp16.h>

#include "borders.h"

struct Size {
  int height, width, pitch;
  int shift = 0;  // elements after an aligned address
};

constexpr Size kSizes[] = {
    {52, 272, 272},     // aligned, with interior tiles and more blocks than are resident
    {35, 131, 144},     // only the pitch is aligned
    {37, 197, 199, 1},  // nothing is aligned
    {3, 16, 16},        // smaller than a halo
    {1, 2, 2},
};

template <class T>
__tile__ auto plane(T* data, Size size) {
  const ct::extents strides{size.pitch, ct::integral_constant<1>{}};
  return ct::tensor_span{data, ct::layout_strided_mapping{ct::extents{size.height, size.width}, strides}};
}

/// Whole numbers over the type's range, small enough for exact sums in `float`. The gaps between rows hold poison.
template <class T>
class Plane {
 public:
  explicit Plane(Size size) : size_(size), values_(pixels(size)), buffer_(values_, size.shift) {}

  const T* data() const { return buffer_.data(); }
  Size size() const { return size_; }
  bool contains(int y, int x) const { return y >= 0 && y < size_.height && x >= 0 && x < size_.width; }

  double at(int y, int x, tx::border border = tx::border::zero, double fill = 0) const {
    const int row = fold(y, size_.height, border), column = fold(x, size_.width, border);
    return row < 0 || column < 0 ? fill : values_[row * size_.pitch + column];
  }

 private:
  static std::vector<double> pixels(Size size) {
    int low = -255, high = 255;
    if constexpr (std::is_integral_v<T>) {
      low = int{std::numeric_limits<T>::min()};
      high = int{std::numeric_limits<T>::max()};
    }
    const auto values = expect::integers(size.height * size.pitch, size.width, low, high);
    return expect::table(size.height, size.pitch,
                         [&](int y, int x) { return x < size.width ? values[y * size.pitch + x] : expect::untouched; });
  }

  Size size_;
  std::vector<double> values_;
  expect::Buffer<T> buffer_;
};

/// A byte that happens to equal the poison reads back as untouched.
template <class T>
double as_read(double value) {
  return std::is_same_v<T, uint8_t> && value == 0xA5 ? expect::untouched : value;
}

/// For each size, calls `launch(grid, image, out, size)` and expects the pixels `want(plane, y, x)`.
template <class In, class Out, int TH, int TW, class Launch, class Want>
void test_filter(const char* name, Launch launch, Want want) {
  for (const Size size : kSizes) {
    const Plane<In> image(size);
    const expect::Buffer<Out> out(size.height * size.pitch, size.shift);
    launch(dim3(tiles(size.width, TW), tiles(size.height, TH)), image.data(), out.data(), size);
    expect::equal(expect::label("%s, %d x %d", name, size.height, size.width), out, size.pitch,
                  [&](int y, int x) { return x < size.width ? as_read<Out>(want(image, y, x)) : expect::untouched; });
  }
}

/// The sum of `f(dy, dx)` over a square of side 2 * radius + 1.
template <class F>
double sum_around(int radius, F f) {
  return expect::sum(-radius, radius + 1,
                     [&](int dy) { return expect::sum(-radius, radius + 1, [&](int dx) { return f(dy, dx); }); });
}
