// Conversions between pixel formats, in each spelling that keeps a pixel's members in one thread.
#include <tile2cu/tile.h>

#include <algorithm>
#include <cstdint>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

using In = const uint8_t* __restrict__;
using Out = uint8_t* __restrict__;

constexpr int kRows = 8, kColumns = 128;
template <int... Channels>
using Pixels = ct::shape<kRows, kColumns, Channels...>;

__tile__ int top() { return ct::bid().y * kRows; }
__tile__ int left() { return ct::bid().x * kColumns; }

template <int Channels>
__tile__ auto pixels(In in, int h, int w) {
  return tx::load_at<Pixels<Channels>>(tx::span<const uint8_t, 3>{in, h, w, Channels}, top(), left(), 0);
}

// Rows with `Bytes` for every four pixels.
template <int Bytes>
__tile__ auto bytes(In in, int h, int w) {
  return ct::element_cast<int>(tx::load_at<ct::shape<kRows, kColumns / 4 * Bytes>>(
      tx::span<const uint8_t, 2>{in, h, w / 4 * Bytes}, top(), left() / 4 * Bytes));
}

__tile__ void put(Out out, int h, int w, auto tile) {
  constexpr int kChannels = ct::tile_size_v<decltype(tile)> / (kRows * kColumns);
  tx::store_at(tx::span<uint8_t, 3>{out, h, w, kChannels},
               ct::reshape<Pixels<kChannels>>(ct::element_cast<uint8_t>(tile)), top(), left(), 0);
}

__tile_global__ void grey_by_steps(In in, Out out, int h, int w) {
  const auto row = bytes<12>(in, h, w);
  const auto channel = [&](int c) { return tx::window<Pixels<>, ct::shape<1, 3>>(row, 0, c); };
  put(out, h, w, (77 * channel(0) + 150 * channel(1) + 29 * channel(2)) >> 8);
}

// The third channel of four is never loaded, and the others out of order.
__tile_global__ void grey_by_loads(In in, Out out, int h, int w) {
  const auto channel = [&](int c) {
    return ct::element_cast<int>(tx::load_at<Pixels<1>>(tx::span<const uint8_t, 3>{in, h, w, 4}, top(), left(), c));
  };
  put(out, h, w, (channel(3) + 2 * channel(0) + channel(1)) >> 2);
}

__tile_global__ void to_planes(In in, Out out, int h, int w) {
  const auto rgb = pixels<3>(in, h, w);
  for (int c = 0; c < 3; ++c) {
    tx::store_at(tx::span<uint8_t, 3>{out, 3, h, w}, ct::reshape<Pixels<>>(ct::extract<Pixels<1>>(rgb, 0, 0, c)), c,
                 top(), left());
  }
}

__tile_global__ void from_planes(In in, Out out, int h, int w) {
  const auto planes =
      tx::load_at<ct::shape<3, kRows, kColumns>>(tx::span<const uint8_t, 3>{in, 3, h, w}, 0, top(), left());
  put(out, h, w, ct::permute<ct::dimension_map<1, 2, 0>>(planes));
}

__tile_global__ void swap_by_pointers(In in, Out out, int h, int w) {
  const auto y = tx::arange<kRows, 0, 2>(top());
  const auto x = tx::arange<kColumns, 1, 2>(left());
  const auto inside = y < h && x < w;
  for (int c = 0; c < 3; ++c)
    ct::store_masked(out + (y * w + x) * 3 + c, ct::load_masked(in + (y * w + x) * 3 + (2 - c), inside), inside);
}

// Each load has to see the store before it.
__tile_global__ void sum_in_place(In in, Out out, int h, int w) {
  put(out, h, w, pixels<3>(in, h, w));
  const tx::span<uint8_t, 3> image{out, h, w, 3};
  const auto channel = [&](int c) { return tx::load_at<Pixels<1>>(image, top(), left(), c); };
  tx::store_at(image, channel(0) ^ channel(1), top(), left(), 1);
  tx::store_at(image, channel(1) ^ channel(2), top(), left(), 2);
  tx::store_at(image, channel(2), top(), left(), 0);
}

__tile_global__ void drop_alpha(In in, Out out, int h, int w) {
  put(out, h, w, tx::window<Pixels<3>>(pixels<4>(in, h, w), 0, 0, 1));
}

__tile_global__ void to_bgra(In in, Out out, int h, int w) {
  const auto [r, g, b] = tx::split_channels(pixels<3>(in, h, w));
  put(out, h, w, tx::merge_channels(b, g, r, 255));
}

__tile_global__ void from_yuyv(In in, Out out, int h, int w) {
  const auto [y0, u, y1, v] = tx::deinterleave<4, 1>(bytes<8>(in, h, w));
  put(out, h, w, tx::interleave<1>(y0, y0 ^ u, v, y1, y1 ^ u, v));
}

// Four bytes have the high bits of four pixels, and the fifth their two low ones.
__tile_global__ void from_ten_bits(In in, Out out, int h, int w) {
  const auto groups = ct::reshape<ct::shape<kRows, kColumns / 4, 5>>(bytes<5>(in, h, w));
  const auto low = ct::extract<ct::shape<kRows, kColumns / 4, 1>>(groups, 0, 0, 4) >> 2 * tx::arange<4, 2, 3>() & 3;
  put(out, h, w, (tx::window<ct::shape<kRows, kColumns / 4, 4>>(groups, 0, 0, 0) << 2 | low) % 251);
}

__tile_global__ void halve(In in, Out out, int h, int w) {
  const auto rgb = ct::element_cast<int>(pixels<3>(in, h, w));
  const auto at = [&](int dy, int dx) {
    return tx::window<ct::shape<kRows / 2, kColumns / 2, 3>, ct::shape<2, 2, 1>>(rgb, dy, dx, 0);
  };
  tx::store_at(tx::span<uint8_t, 3>{out, h / 2, w / 2, 3},
               ct::element_cast<uint8_t>((at(0, 0) + at(0, 1) + at(1, 0) + 5 * at(1, 1)) >> 3), top() / 2, left() / 2,
               0);
}

// Each pair of pixels, in each pair of rows, gets the colour of its last, as BGR.
__tile_global__ void coarsen(In in, Out out, int h, int w) {
  put(out, h, w,
      tx::gather(pixels<3>(in, h, w), tx::arange<kRows, 0, 3>() | 1, tx::arange<kColumns, 1, 3>() / 2 * 2 + 1,
                 2 - tx::arange<3, 2, 3>()));
}

__tile_global__ void mix_colours(In in, Out out, int h, int w) {
  const auto rgb = ct::element_cast<int>(pixels<3>(in, h, w));
  const auto mixed = ct::sum<3>(ct::reshape<Pixels<1, 3>>(rgb) * ct::iota<ct::tile<int, ct::shape<3, 3>>>()) >> 5;
  put(out, h, w, tx::with_window(ct::reshape<Pixels<3>>(mixed), ct::reduce_max<2>(rgb), 0, 0, 1));
}

void test(int h, int w, int shift) {
  const auto values = expect::integers(h * w * 4, 1, 0, 255);
  const expect::Buffer<uint8_t> in(values, shift);
  const auto at = [&](int i) { return static_cast<int>(values[i]); };
  const dim3 grid((w + kColumns - 1) / kColumns, (h + kRows - 1) / kRows);
  // `want` takes a pixel and a channel.
  const auto check = [&](const char* name, int count, int channels, auto launch, auto want) {
    const expect::Buffer<uint8_t> out(count * channels, shift);
    launch(out.data());
    expect::equal(expect::label("%s of %d x %d", name, h, w), out, channels, [&](int p, int c) {
      const int byte = want(p, c);
      return byte == 0xA5 ? expect::untouched : byte;
    });
  };
#define KERNEL(name, count, channels) \
  #name, count, channels, [&](uint8_t* out) { name<<<grid>>>(in.data(), out, h, w); }
  const int n = h * w;
  check(KERNEL(grey_by_steps, n, 1),
        [&](int p, int) { return (77 * at(3 * p) + 150 * at(3 * p + 1) + 29 * at(3 * p + 2)) >> 8; });
  check(KERNEL(grey_by_loads, n, 1), [&](int p, int) { return (at(4 * p + 3) + 2 * at(4 * p) + at(4 * p + 1)) >> 2; });
  check(KERNEL(to_planes, 3, n), [&](int c, int p) { return at(3 * p + c); });
  check(KERNEL(from_planes, n, 3), [&](int p, int c) { return at(c * n + p); });
  check(KERNEL(swap_by_pointers, n, 3), [&](int p, int c) { return at(3 * p + 2 - c); });
  check(KERNEL(sum_in_place, n, 3),
        [&](int p, int c) { return at(3 * p) ^ at(3 * p + 1) ^ (c == 1 ? 0 : at(3 * p + 2)); });
  check(KERNEL(drop_alpha, n, 3), [&](int p, int c) { return at(4 * p + 1 + c); });
  check(KERNEL(to_bgra, n, 4), [&](int p, int c) { return c == 3 ? 255 : at(3 * p + 2 - c); });
  check(KERNEL(from_yuyv, n, 3),
        [&](int p, int c) { return c == 2 ? at(p / 2 * 4 + 3) : at(2 * p) ^ (c == 1 ? at(p / 2 * 4 + 1) : 0); });
  check(KERNEL(from_ten_bits, n, 1),
        [&](int p, int) { return (at(p / 4 * 5 + p % 4) << 2 | (at(p / 4 * 5 + 4) >> p % 4 * 2 & 3)) % 251; });
  check(KERNEL(halve, n / 4, 3), [&](int p, int c) {
    const int first = (p / (w / 2) * 2 * w + p % (w / 2) * 2) * 3 + c;
    return (at(first) + at(first + 3) + at(first + 3 * w) + 5 * at(first + 3 * w + 3)) >> 3;
  });
  check(KERNEL(coarsen, n, 3), [&](int p, int c) { return at(3 * ((p / w | 1) * w + (p % w | 1)) + 2 - c); });
  check(KERNEL(mix_colours, n, 3), [&](int p, int c) {
    const int r = at(3 * p), g = at(3 * p + 1), b = at(3 * p + 2);
    return c == 1 ? std::max({r, g, b}) : (3 * c * (r + g + b) + g + 2 * b) >> 5;
  });
#undef KERNEL
}

int main() {
  test(10, 192, 0);
  test(10, 140, 1);
  return expect::finish("interleaved");
}
