// Spans and images whose pixels are structs.
// nvcc compiles this cleanly.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include <algorithm>
#include <cstdint>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

struct Bgr {
  uint16_t b, g, r;
};
struct Nested {
  float2 position;
  float weights[4];
};
struct Halves {
  __half real, imaginary;
};
struct Mixed {
  float value;
  int count;
};
struct Fields {
  uint8_t low : 4, high : 4, next;
};

static_assert(tx::span<uchar4, 2>::rank() == 3 && tx::span<const Nested, 1>::static_extent(1) == 6);
static_assert(std::is_same_v<tx::image<const Halves>::element_type, const __half>);
static_assert(std::is_convertible_v<tx::image<Bgr>, tx::image<const Bgr>>);
static_assert(!tx::language::struct_pixel<Mixed> && !tx::language::struct_pixel<Fields>);

using Tile = ct::shape<8, 64>;

// The image moves down by 1 and right by 2, and becomes BGRA.
__tile_global__ void shift(tx::image<const uchar3> in, uchar4* __restrict__ out) {
  const int y = ct::bid().y * 8, x = ct::bid().x * 64;
  const auto [r, g, b] = tx::split_channels(tx::load_at<Tile, tx::border::clamp, tx::border::wrap>(in, y - 1, x - 2));
  const auto alpha = ct::element_cast<uint8_t>(tx::inside<Tile>(in, y - 1, x - 2));
  tx::store_at(tx::span<uchar4, 2>{out, in.height(), in.width()}, tx::merge_channels(b, g, r, alpha), y, x);
}

void test_shift(int height, int width, int pitch) {
  const auto values = expect::integers(height * pitch, 1, 0, 150);
  const expect::Buffer<uint8_t> in(values), out(height * width * 4);
  const tx::image<uchar3> image{reinterpret_cast<uchar3*>(in.data()), height, width, pitch};
  shift<<<dim3((width + 63) / 64, (height + 7) / 8)>>>(image.flipped(), reinterpret_cast<uchar4*>(out.data()));
  expect::equal(expect::label("pitch %d", pitch), out, 4, [&](int pixel, int c) -> double {
    const int y = pixel / width - 1, x = pixel % width - 2;
    return c == 3 ? y >= 0 && x >= 0 : values[(height - 1 - std::max(y, 0)) * pitch + (x + width) % width * 3 + 2 - c];
  });
}

// Every second pixel in reverse, with its members in reverse too.
template <class Pixel>
__tile_global__ void reverse(const Pixel* __restrict__ in, Pixel* __restrict__ out, int count) {
  constexpr size_t kMembers = tx::span<Pixel, 1>::static_extent(1);
  const auto chosen = tx::load_gather(tx::span<const Pixel, 1>{in, count}, count - 1 - 2 * tx::arange<128>());
  const auto members = tx::gather(chosen, tx::arange<128, 0, 2>(), int{kMembers} - 1 - tx::arange<kMembers, 1, 2>());
  tx::store_at(tx::span<Pixel, 1>{out, count}, members, 0);
}

template <class Pixel, class Member>
void test_reverse(const char* name) {
  constexpr int kCount = 100, kMembers = sizeof(Pixel) / sizeof(Member);
  const auto values = expect::integers(kCount * kMembers, 2, 1, 99);
  const expect::Buffer<Member> in(values), out(values.size());
  reverse<<<1>>>(reinterpret_cast<const Pixel*>(in.data()), reinterpret_cast<Pixel*>(out.data()), kCount);
  expect::equal(name, out, kMembers,
                [&](int i, int c) { return 2 * i < kCount ? values[(kCount - 2 * i) * kMembers - 1 - c] : 0; });
}

int main() {
  test_shift(10, 80, 256);
  test_shift(9, 67, 203);
  test_reverse<Bgr, uint16_t>("Bgr");
  test_reverse<float4, float>("float4");
  test_reverse<Nested, float>("Nested");
  test_reverse<__half2, __half>("__half2");
  return expect::finish("struct_pixels");
}
