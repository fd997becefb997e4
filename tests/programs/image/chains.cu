// Chains of windows, which threads run row by row in registers.
#include <tile2cu/tile.h>

#include <cstdint>
#include <functional>

#include "check.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

template <class T>
using Image = tx::span<T, 2>;

template <int DY, int DX, class T, size_t H, size_t W>
__tile__ auto sum_of_three(ct::tile<T, ct::shape<H, W>> t) {
  using Result = ct::shape<H - 2 * DY, W - 2 * DX>;
  return tx::window<Result>(t, 0, 0) + tx::window<Result>(t, DY, DX) + tx::window<Result>(t, 2 * DY, 2 * DX);
}

template <class Tile>
__tile__ auto box(Tile t) {
  return sum_of_three<1, 0>(sum_of_three<0, 1>(t));
}

// A result that is stored before the next is computed, a mask of coordinates within the chain, and the halo again at
// its end.
__tile_global__ void blurred_twice(Image<const uint8_t> image, Image<float> blurred, Image<float> detail) {
  const int y = ct::bid().y * 32, x = ct::bid().x * 128;
  auto halo = ct::element_cast<float>(tx::load_at<ct::shape<36, 132>>(image, y - 2, x - 2));
  auto once = box(halo) * ct::element_cast<float>(tx::inside<ct::shape<34, 130>>(image, y - 1, x - 1));
  auto twice = box(once);
  tx::store_at(blurred, twice / 4, y, x);
  tx::store_at(detail, 81 * tx::window<ct::shape<32, 128>>(halo, 2, 2) - twice, y, x);
}

// Loops with weights from memory, a gain for each column, an odd size, and a halo at a run-time shift.
__tile_global__ void separable(Image<const uint16_t> image, const int* weights, tx::span<const int, 1> gains, int shift,
                               Image<uint16_t> out) {
  const int y = ct::bid().y * 30, x = ct::bid().x * 100;
  auto halo = ct::element_cast<int>(tx::load_at<ct::shape<34, 104>>(image, y - 2, x + shift));
  auto rows = ct::zeros<ct::tile<int, ct::shape<34, 100>>>();
  for (int i = 0; i < 5; ++i) rows += weights[i] * tx::window<ct::shape<34, 100>>(halo, 0, i);
  rows = rows * tx::load_at<ct::shape<100>>(gains, x);
  auto sum = ct::zeros<ct::tile<int, ct::shape<30, 100>>>();
  for (int i = 0; i < 5; ++i) sum += weights[i] * tx::window<ct::shape<30, 100>>(rows, 4 - i, 0);
  tx::store_at(out, ct::element_cast<uint16_t>(sum), y, x);
}

template <int N, int DY, int DX, size_t H, size_t W>
__tile__ auto most(ct::tile<uint8_t, ct::shape<H, W>> pixels) {
  using Result = ct::shape<H - (N - 1) * DY, W - (N - 1) * DX>;
  auto result = tx::window<Result>(pixels, 0, 0);
  for (int i = 1; i < N; ++i) result = ct::max(result, tx::window<Result>(pixels, i * DY, i * DX));
  return result;
}

// Margins so wide that the chain is cut in two, for several tiles in a loop.
__tile_global__ void dilated(Image<const uint8_t> image, Image<uint8_t> out, int height) {
  const int x = ct::bid().x * 128;
  for (int y : ct::irange(0, height, 64)) {
    auto halo = tx::load_at<ct::shape<78, 142>>(image, y - 7, x - 7);
    tx::store_at(out, most<5, 0, 3>(most<3, 0, 1>(most<5, 3, 0>(most<3, 1, 0>(halo)))), y, x);
  }
}

struct Size {
  int height, width;

  size_t count() const { return size_t(height) * width; }
  bool has(int y, int x) const { return y >= 0 && y < height && x >= 0 && x < width; }
  dim3 grid(int tile_height, int tile_width) const {
    return {check::tiles(width, tile_width), check::tiles(height, tile_height)};
  }
  template <class T>
  Image<T> of(T* pixels) const {
    return {pixels, height, width};
  }
  template <class Pixels>
  double at(const Pixels& pixels, int y, int x) const {
    return has(y, x) ? pixels[size_t(y) * width + x] : 0;
  }
  std::vector<double> each(const std::function<double(int, int)>& pixel) const {
    std::vector<double> pixels;
    for (size_t i = 0; i < count(); ++i) pixels.push_back(pixel(int(i / width), int(i % width)));
    return pixels;
  }
};

void test_blur(Size size) {
  const auto image = check::random<uint8_t>(size.count(), 0, 255);
  const check::Buffer<float> blurred(size.count()), detail(size.count());
  blurred_twice<<<size.grid(32, 128), 1>>>(size.of<const uint8_t>(image.data()), size.of(blurred.data()),
                                           size.of(detail.data()));
  const auto summed = [&](const auto& pixels) {
    return size.each([&](int y, int x) {
      double sum = 0;
      for (int i = 0; i < 9; ++i) sum += size.at(pixels, y + i / 3 - 1, x + i % 3 - 1);
      return sum;
    });
  };
  const auto twice = summed(summed(image));
  check::equal("blurred", blurred.read(), size.each([&](int y, int x) { return size.at(twice, y, x) / 4; }));
  check::equal("detail", detail.read(),
               size.each([&](int y, int x) { return 81 * size.at(image, y, x) - size.at(twice, y, x); }));
}

void test_separable(Size size, int shift) {
  const auto image = check::random<uint16_t>(size.count(), 0, 90);
  const auto weights = check::random<int>(5, 0, 3), gains = check::random<int>(size.width, 1, 3);
  const check::Buffer<uint16_t> out(size.count());
  separable<<<size.grid(30, 100), 1>>>(size.of<const uint16_t>(image.data()), weights.data(),
                                       {gains.data(), size.width}, shift, size.of(out.data()));
  check::equal("separable", out.read(), size.each([&](int y, int x) {
    double sum = 0;
    for (int i = 0; i < 25; ++i)
      sum += weights[i / 5] * weights[i % 5] * size.at(image, y + 2 - i / 5, x + shift + i % 5);
    return sum * gains[x];
  }));
}

void test_dilation(Size size) {
  auto pixels = check::random_values<uint8_t>(size.count(), 0, 255);
  // Few bright pixels, so that maxima differ.
  for (uint8_t& pixel : pixels) pixel = check::generator()() % 64 ? pixel / 8 : pixel;
  const check::Buffer<uint8_t> image(pixels), out(size.count());
  dilated<<<check::tiles(size.width, 128), 1>>>(size.of<const uint8_t>(image.data()), size.of(out.data()), size.height);
  check::equal("dilated", out.read(), size.each([&](int y, int x) {
    double largest = 0;
    for (int i = 0; i < 225; ++i) largest = std::max(largest, size.at(image, y + i / 15 - 7, x + i % 15 - 7));
    return largest;
  }));
}

int main() {
  for (const Size size : {Size{140, 272}, Size{37, 131}}) {
    test_blur(size);
    test_separable(size, -2);
    test_separable(size, 5);
    test_dilation(size);
  }
  return check::pass("chains");
}
