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

template <int R, class T, size_t H, size_t W, class F>
__tile__ auto over_disc(ct::tile<T, ct::shape<H, W>> pixels, F combine) {
  using Result = ct::shape<H - 2 * R, W - 2 * R>;
  auto result = tx::window<Result>(pixels, R, R);
  for (int dy = -R; dy <= R; ++dy) {
    for (int dx = -R; dx <= R; ++dx) {
      if (dy * dy + dx * dx <= R * R) result = combine(result, tx::window<Result>(pixels, R + dy, R + dx));
    }
  }
  return result;
}

// has: goes down a patch | _above[ | is_interior | tma_load
// lacks: shared.eroded
__tile_global__ void opened(Image<const uint16_t> image, Image<uint16_t> out) {
  const int y = ct::bid().y * 32, x = ct::bid().x * 128;
  const auto least = [](auto a, auto b) { return ct::min(a, b); };
  const auto most = [](auto a, auto b) { return ct::max(a, b); };
  auto eroded = over_disc<1>(tx::load_at_or<Shape<38, 134>>(image, 65535, y - 3, x - 3), least);
  tx::store_at(out, over_disc<1>(over_disc<1>(eroded, most), most), y, x);
}

template <int DY, int DX, size_t H, size_t W>
__tile__ auto blur_along(ct::tile<float, ct::shape<H, W>> pixels, const float* weights) {
  auto sum = ct::zeros<Floats<H - 4 * DY, W - 4 * DX>>();
  for (int i = 0; i < 5; ++i) sum += weights[i] * tx::window<Shape<H - 4 * DY, W - 4 * DX>>(pixels, i * DY, i * DX);
  return sum;
}

// has: goes down a patch | sum_above[ | pick(i, weights_value
// lacks: SharedTile<float | shared.sharp
__tile_global__ void sharpened(Image<const uint8_t> image, Image<uint8_t> out, const float* weights) {
  const int y = ct::bid().y * 32, x = ct::bid().x * 128;
  auto halo = ct::element_cast<float>(tx::load_at<Shape<36, 132>, tx::border::mirror>(image, y - 2, x - 2));
  auto across = blur_along<0, 1>(halo, weights);
  auto sharp = 2 * tx::window<Shape<32, 128>>(halo, 2, 2) - blur_along<1, 0>(across, weights);
  tx::store_at(out, tx::saturate_cast<uint8_t>(sharp), y, x);
}

// has: SharedTile<float, 52, 128>
// lacks: goes down a patch
__tile_global__ void blurred(Image<const float> image, Image<float> out, const float* weights) {
  const int y = ct::bid().y * 48, x = ct::bid().x * 128;
  auto halo = tx::load_at<Shape<52, 132>>(image, y - 2, x - 2);
  tx::store_at(out, blur_along<1, 0>(blur_along<0, 1>(halo, weights), weights), y, x);
}

// has: load<2>(&halo_window | float sum[32]
__tile_global__ void depthwise(tx::span<const __half, 3> image, tx::span<const float, 2> filters,
                               tx::span<__half, 3> out) {
  const int y = ct::bid().y * 8, x = ct::bid().x * 8;
  auto halo = ct::element_cast<float>(tx::load_at<Shape<12, 12, 64>>(image, y - 2, x - 2, 0));
  auto sum = ct::zeros<Floats<8, 8, 64>>();
  for (int tap = 0; tap < 25; ++tap)
    sum += tx::load_at<Shape<64>>(filters, tap, 0) * tx::window<Shape<8, 8, 64>>(halo, tap / 5, tap % 5, 0);
  tx::store_at(out, ct::element_cast<__half>(sum), y, x, 0);
}
