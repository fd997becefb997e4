// Small kernels on 8- and 16-bit images, which docs/images.md explains.
#include <tile2cu/tile.h>

#include <algorithm>

#include "device_images.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int TH = 32, TW = 128;
using Tile = ct::shape<TH, TW>;

__tile_global__ void subtract_dark(tx::image<const uint16_t> raw, uint16_t dark, tx::image<uint16_t> out) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto pixels = tx::load_at<Tile>(raw, y, x) & 0xFFF;
  tx::store_at(out, tx::sub_sat(pixels, dark), y, x);
}

__tile_global__ void measure_change(tx::image<const uint8_t> before, tx::image<const uint8_t> after, int* totals) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto change = tx::abs_diff(tx::load_at<Tile>(before, y, x), tx::load_at<Tile>(after, y, x));
  ct::atomic_add<ct::memory_order::relaxed>(totals, tx::wide_sum(change));
  ct::atomic_add<ct::memory_order::relaxed>(totals + 1, tx::count(change > 20));
}

// A 5 x 5 binomial blur, down the columns and then along the rows.
__tile__ auto smooth(ct::tile<float, ct::shape<TH + 4, TW + 4>> halo) {
  const float weights[] = {1 / 16.0f, 4 / 16.0f, 6 / 16.0f, 4 / 16.0f, 1 / 16.0f};
  auto columns = ct::zeros<ct::tile<float, ct::shape<TH, TW + 4>>>();
  for (int dy = 0; dy < 5; ++dy) columns += weights[dy] * tx::window<ct::shape<TH, TW + 4>>(halo, dy, 0);
  auto blurred = ct::zeros<ct::tile<float, ct::shape<TH, TW>>>();
  for (int dx = 0; dx < 5; ++dx) blurred += weights[dx] * tx::window<ct::shape<TH, TW>>(columns, 0, dx);
  return blurred;
}

// The left edge of a panorama meets the right one.
__tile_global__ void blur_panorama(tx::image<const uint8_t> in, tx::image<uint8_t> out) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = tx::load_at<ct::shape<TH + 4, TW + 4>, tx::border::symmetric, tx::border::wrap>(in, y - 2, x - 2);
  tx::store_at(out, tx::saturate_cast<uint8_t>(smooth(ct::element_cast<float>(halo))), y, x);
}

// White where a pixel is brighter than the mean of the 15 x 15 around it.
__tile_global__ void threshold_locally(tx::image<const uint8_t> in, tx::image<uint8_t> out) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = tx::load_at<ct::shape<TH + 14, TW + 14>, tx::border::clamp>(in, y - 7, x - 7);
  auto sums = tx::sliding_sum<1, 15>(tx::sliding_sum<0, 15>(halo));
  auto is_bright = 225 * ct::element_cast<int>(tx::window<Tile>(halo, 7, 7)) > sums;
  tx::store_at(out, 255 * ct::element_cast<uint8_t>(is_bright), y, x);
}

__tile_global__ void to_gray(tx::image<const uint8_t, 3> rgb, tx::image<uint8_t> gray) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto [r, g, b] = tx::split_channels(ct::element_cast<int>(tx::load_at<Tile>(rgb, y, x)));
  tx::store_at(gray, ct::element_cast<uint8_t>((77 * r + 150 * g + 29 * b + 128) >> 8), y, x);
}

// Each cell of 2 x 2 pixels, red and green above green and blue, becomes one pixel.
__tile_global__ void bin_bayer(tx::image<const uint8_t> mosaic, tx::image<uint8_t, 3> rgb) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto [upper, lower] = tx::deinterleave<2, 0>(tx::load_at<ct::shape<2 * TH, 2 * TW>>(mosaic, 2 * y, 2 * x));
  auto [red, green_above] = tx::deinterleave<2, 1>(upper);
  auto [green_below, blue] = tx::deinterleave<2, 1>(lower);
  auto green = ct::element_cast<uint8_t>((ct::element_cast<int>(green_above) + green_below + 1) >> 1);
  tx::store_at(rgb, tx::merge_channels(red, green, blue), y, x);
}

__tile_global__ void to_bgra(tx::image<const uchar3> rgb, tx::image<uchar4> bgra) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto [r, g, b] = tx::split_channels(tx::load_at<Tile>(rgb, y, x));
  tx::store_at(bgra, tx::merge_channels(b, g, r, 255), y, x);
}

// Two pixels in three bytes, with the low bits first.
__tile_global__ void unpack_12_bits(tx::image<const uint8_t> packed, tx::image<uint16_t> out) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto bytes = tx::load_at<ct::shape<TH, TW / 2 * 3>>(packed, y, x / 2 * 3);
  auto [low, middle, high] = tx::deinterleave<3, 1>(ct::element_cast<uint16_t>(bytes));
  tx::store_at(out, tx::interleave<1>(low | (middle & 15) << 8, middle >> 4 | high << 4), y, x);
}

// Eight pixels in a byte, the first in its lowest bit.
__tile_global__ void to_bitmap(tx::image<const uint8_t> gray, tx::image<uint8_t> bits) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  tx::store_at(bits, ct::repack<uint8_t, 1>(tx::load_at<Tile>(gray, y, x) >= 128), y, x / 8);
}

// Large enough for a tile whose halo lies inside the image.
constexpr int kHeight = 74, kWidth = 278;
const dim3 kGrid((kWidth + TW - 1) / TW, (kHeight + TH - 1) / TH);

template <class E>
std::vector<E> random_pixels(size_t count) {
  static std::mt19937 generator;
  std::vector<E> pixels(count);
  for (E& pixel : pixels) pixel = E(generator());
  return pixels;
}

// 0 if the image's elements are `expected(row, column)`, where columns count the channels.
template <class E, size_t Channels, class Expected>
int verify(const char* name, const DeviceImage<E, Channels>& image, Expected expected) {
  const int columns = int(image.pixels().width() * Channels);
  std::vector<float> wanted(image.pixels().height() * columns);
  for (size_t i = 0; i < wanted.size(); ++i) wanted[i] = float(expected(int(i) / columns, int(i) % columns));
  return compare(name, image.read(), wanted, 0, 0);
}

int try_a_region() {
  const int height = kHeight + 10, width = kWidth + 7;
  const std::vector<uint16_t> host = random_pixels<uint16_t>(height * width);
  const DeviceImage<uint16_t> result(kHeight, kWidth);
  const tx::image<uint16_t> out = result.pixels();

  uint16_t* data = nullptr;
  size_t pitch = 0;
  check(cudaMallocPitch(&data, &pitch, 2 * width, height));
  check(cudaMemcpy2D(data, pitch, host.data(), 2 * width, 2 * width, height, cudaMemcpyHostToDevice));
  const tx::image<uint16_t> frame{data, height, width, pitch};
  subtract_dark<<<kGrid, 1>>>(frame.region(10, 7, kHeight, kWidth).flipped(), 100, out);

  const int status = verify("subtract_dark", result, [&](int y, int x) {
    return std::max((host[(height - 1 - y) * width + 7 + x] & 0xFFF) - 100, 0);
  });
  cudaFree(data);
  return status;
}

int try_filters() {
  const auto pixels = random_pixels<uint8_t>(kHeight * kWidth), others = random_pixels<uint8_t>(kHeight * kWidth);
  const DeviceImage<uint8_t> in(kHeight, kWidth, pixels), other(kHeight, kWidth, others), out(kHeight, kWidth);

  const DeviceArray totals(std::vector<int>{0, 0});
  measure_change<<<kGrid, 1>>>(in.pixels(), other.pixels(), totals.data());
  std::vector<float> expected{0, 0};
  for (size_t i = 0; i < pixels.size(); ++i) {
    const int change = std::abs(pixels[i] - others[i]);
    expected[0] += float(change);
    expected[1] += change > 20 ? 1 : 0;
  }
  int status = compare("measure_change", totals.read(), expected, 0, 0);

  blur_panorama<<<kGrid, 1>>>(in.pixels(), out.pixels());
  status |= verify("blur_panorama", out, [&](int y, int x) {
    const int weights[] = {1, 4, 6, 4, 1};
    int sum = 0;
    for (int tap = 0; tap < 25; ++tap) {
      const int v = y + tap / 5 - 2, row = v < 0 ? -1 - v : std::min(v, 2 * kHeight - 1 - v);
      sum += weights[tap / 5] * weights[tap % 5] * pixels[row * kWidth + (x + tap % 5 - 2 + kWidth) % kWidth];
    }
    return std::rint(sum / 256.0);
  });

  threshold_locally<<<kGrid, 1>>>(in.pixels(), out.pixels());
  return status | verify("threshold_locally", out, [&](int y, int x) {
           int sum = 0;
           for (int tap = 0; tap < 225; ++tap) {
             const int row = std::clamp(y + tap / 15 - 7, 0, kHeight - 1);
             sum += pixels[row * kWidth + std::clamp(x + tap % 15 - 7, 0, kWidth - 1)];
           }
           return 225 * pixels[y * kWidth + x] > sum ? 255 : 0;
         });
}

template <class Pixel, size_t Channels>
tx::image<Pixel> as_structs(tx::image<uint8_t, Channels> image) {
  return {reinterpret_cast<Pixel*>(image.row(0)), image.height(), image.width(), image.pitch()};
}

int try_colours() {
  const auto cells = random_pixels<uint8_t>(4 * kHeight * kWidth);
  const DeviceImage<uint8_t> mosaic(2 * kHeight, 2 * kWidth, cells), gray(kHeight, kWidth);
  const DeviceImage<uint8_t, 3> rgb(kHeight, kWidth);
  bin_bayer<<<kGrid, 1>>>(mosaic.pixels(), rgb.pixels());
  to_gray<<<kGrid, 1>>>(rgb.pixels(), gray.pixels());

  const auto level = [&](int y, int x, int channel) {
    const auto at = [&](int dy, int dx) -> int { return cells[(2 * y + dy) * 2 * kWidth + 2 * x + dx]; };
    return channel == 0 ? at(0, 0) : channel == 1 ? (at(0, 1) + at(1, 0) + 1) / 2 : at(1, 1);
  };
  const auto brightness = [&](int y, int x) {
    return (77 * level(y, x, 0) + 150 * level(y, x, 1) + 29 * level(y, x, 2) + 128) / 256;
  };
  int status = verify("bin_bayer", rgb, [&](int y, int column) { return level(y, column / 3, column % 3); });
  status |= verify("to_gray", gray, brightness);

  const DeviceImage<uint8_t, 4> bgra(kHeight, kWidth);
  to_bgra<<<kGrid, 1>>>(as_structs<uchar3>(rgb.pixels()), as_structs<uchar4>(bgra.pixels()));
  return status | verify("to_bgra", bgra, [&](int y, int column) {
           return column % 4 == 3 ? 255 : level(y, column / 4, 2 - column % 4);
         });
}

int try_packing() {
  constexpr int kBytes = kWidth / 2 * 3;
  const auto bytes = random_pixels<uint8_t>(kHeight * kBytes);
  const DeviceImage<uint8_t> packed(kHeight, kBytes, bytes), bits(kHeight, (kWidth + 7) / 8);
  const DeviceImage<uint16_t> unpacked(kHeight, kWidth);
  unpack_12_bits<<<kGrid, 1>>>(packed.pixels(), unpacked.pixels());
  const int status = verify("unpack_12_bits", unpacked, [&](int y, int x) {
    const uint8_t* first = &bytes[y * kBytes + x * 3 / 2];
    return (first[0] | first[1] << 8) >> (x % 2 * 4) & 0xFFF;
  });
  to_bitmap<<<kGrid, 1>>>(packed.pixels().region(0, 0, kHeight, kWidth), bits.pixels());
  return status | verify("to_bitmap", bits, [&](int y, int column) {
           int byte = 0;
           for (int x = 8 * column; x < std::min(8 * column + 8, kWidth); ++x)
             byte |= bytes[y * kBytes + x] / 128 << x % 8;
           return byte;
         });
}

int main() {
  const int statuses[] = {try_a_region(), try_filters(), try_colours(), try_packing()};
  return std::ranges::max(statuses);
}
