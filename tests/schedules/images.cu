// The paths that plain image kernels must take.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

template <int... Lengths>
using Shape = ct::shape<Lengths...>;
template <int... Lengths>
using Floats = ct::tile<float, Shape<Lengths...>>;
template <class T>
using Image = tx::span<T, 2>;

struct Weights {
  float at[15 * 15];
};

template <int R, tx::border Border>
__tile__ void correlate(Image<const float> image, Image<float> out, const Weights& weights, int x) {
  const int y = ct::bid().y * 16;
  auto halo = tx::load_at<Shape<16 + 2 * R, 128 + 2 * R>, Border>(image, y - R, x - R);
  auto sum = ct::zeros<Floats<16, 128>>();
  for (int dy = 0; dy <= 2 * R; ++dy) {
    for (int dx = 0; dx <= 2 * R; ++dx) sum += weights.at[dy * 15 + dx] * tx::window<Shape<16, 128>>(halo, dy, dx);
  }
  tx::store_at(out, sum, y, ct::bid().x * 128);
}

// has: once by TMA | SharedTile<float, 18, 136> | load_shifted<4> | store<4> | Array<float,
// lacks: producer | halo is whole
__tile_global__ void small(Image<const float> image, Image<float> out, Weights weights) {
  correlate<1, tx::border::zero>(image, out, weights, ct::bid().x * 128);
}

// has: #pragma unroll 5 for (int dy | #pragma unroll for (int dx
__tile_global__ void large(Image<const float> image, Image<float> out, Weights weights) {
  correlate<7, tx::border::zero>(image, out, weights, ct::bid().x * 128);
}

// has: tma_load | halo is whole | load_shifted<4>
__tile_global__ void mirrored(Image<const float> image, Image<float> out, Weights weights) {
  correlate<2, tx::border::mirror>(image, out, weights, ct::bid().x * 128);
}

// has: tma_load | margin
__tile_global__ void moved(Image<const float> image, Image<float> out, Weights weights, const int* offset) {
  correlate<1, tx::border::zero>(image, out, weights, *offset);
}

// has: load_shifted<4>
// lacks: #pragma unroll for (int tap
__tile_global__ void ranked(Image<const float> image, Image<float> out) {
  const int y = ct::bid().y * 16, x = ct::bid().x * 128;
  auto halo = tx::load_at<Shape<18, 130>>(image, y - 1, x - 1);
  Floats<16, 128> taps[9];
  for (int tap = 0; tap < 9; ++tap) taps[tap] = tx::window<Shape<16, 128>>(halo, tap / 3, tap % 3);
  tx::store_at(out, ct::max(ct::min(taps[0], taps[4]), ct::min(taps[5], taps[7])), y, x);
}

// has: no shared memory | (&pixels[r], image | store<8>(out
__tile_global__ void green(tx::span<const uint8_t, 3> image, Image<uint8_t> out) {
  const int y = ct::bid().y * 32, x = ct::bid().x * 128;
  auto pixels = tx::load_at<Shape<32, 128, 3>>(image, y, x, 0);
  tx::store_at(out, ct::reshape<Shape<32, 128>>(tx::window<Shape<32, 128, 1>>(pixels, 0, 0, 1)), y, x);
}

// has: 12 warps | unsigned most[16]
__tile_global__ void colours(const uint8_t* __restrict__ image, uint8_t* __restrict__ out, int side) {
  const ct::extents size{side, side, ct::integral_constant<3>{}};
  const int y = ct::bid().y * 32, x = ct::bid().x * 128;
  auto halo = tx::load_at<Shape<34, 130, 3>>(ct::tensor_span{image, size}, y - 1, x - 1, 0);
  auto most = tx::window<Shape<32, 128, 3>>(halo, 0, 0, 0);
  for (int tap = 1; tap < 9; ++tap) most = ct::max(most, tx::window<Shape<32, 128, 3>>(halo, tap / 3, tap % 3, 0));
  tx::store_at(ct::tensor_span{out, size}, most, y, x, 0);
}

// has: folded<Border::clamp>(y - R + i / 34, int( | load_from_row<4, Border::clamp, Row::whole>
// lacks: remainder(
__tile_global__ void clamped(Image<const float> image, Image<float> out, Weights weights) {
  correlate<2, tx::border::clamp>(image, out, weights, ct::bid().x * 128);
}

template <int TH, int TW>
__tile__ void convolve(const __half* images, const __half* filters, __half* out, int side) {
  const ct::extents size{side, side, ct::integral_constant<64>{}};
  ct::partition_view taps{ct::tensor_span{filters, Shape<9 * 64, 64>{}}, Shape<64, 64>{}};
  const int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = tx::load_at<Shape<TH + 2, TW + 2, 64>>(ct::tensor_span{images, size}, y - 1, x - 1, 0);
  auto acc = ct::zeros<Floats<TH * TW, 64>>();
  for (int tap = 0; tap < 9; ++tap) {
    auto pixels = tx::window<Shape<TH, TW, 64>>(halo, tap / 3, tap % 3, 0);
    acc = ct::mma(ct::reshape<Shape<TH * TW, 64>>(pixels), taps.load(tap, 0), acc);
  }
  tx::store_at(ct::tensor_span{out, size}, ct::reshape<Shape<TH, TW, 64>>(ct::element_cast<__half>(acc)), y, x, 0);
}

// has: persistent | 2 TMA stages | filters_tile loaded once | halo[stage].k_major( | TMA stores | turn
// lacks: load_matrices
__tile_global__ void wide(const __half* __restrict__ images, const __half* __restrict__ filters,
                          __half* __restrict__ out, int side) {
  convolve<4, 64>(images, filters, out, side);
}

// has: load_matrices<4>(&halo_fragments | wgmma<64
__tile_global__ void square(const __half* __restrict__ images, const __half* __restrict__ filters,
                            __half* __restrict__ out, int side) {
  convolve<8, 16>(images, filters, out, side);
}

// has: no shared memory | load<4> | store<4>
__tile_global__ void complex_squares(const float* __restrict__ in, float* __restrict__ out) {
  const auto places = ct::iota<ct::tile<int, ct::shape<2048>>>();
  const auto numbers = ct::reshape(ct::load(in + places), ct::shape<1024, 2>{});
  const auto x = ct::extract(numbers, ct::shape<1024, 1>{}, 0, 0), y = ct::extract(numbers, ct::shape<1024, 1>{}, 0, 1);
  ct::store(out + places, ct::reshape(ct::cat<1>(x * x - y * y, 2.0f * x * y), ct::shape<2048>{}));
}
