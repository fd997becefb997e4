// Convolutions whose windows feed matrix products. Images are [batch, height, width, channels].
#include <cuda_fp16.h>

#include "borders.h"

struct Layer {
  int channels, filters;
  int tile_height, tile_width;
  int slice = channels;  // channels in one halo
  int side = 3, stride = 1, dilation = 1;
  tx::border border = tx::border::zero;

  constexpr int reach() const { return side / 2 * dilation; }
};

struct Size {
  int batch, height, width;
};

template <Layer L>
__tile__ auto load_halo(const __half* images, Size size, int first_channel) {
  using Halo = ct::shape<1, (L.tile_height - 1) * L.stride + 2 * L.reach() + 1,
                         (L.tile_width - 1) * L.stride + 2 * L.reach() + 1, L.slice>;
  ct::tensor_span input{images, ct::extents{size.batch, size.height, size.width, ct::integral_constant<L.channels>{}}};
  int y = ct::bid().y * L.tile_height, x = ct::bid().x * L.tile_width;
  return tx::load_at<Halo, L.border>(input, ct::bid().z, y * L.stride - L.reach(), x * L.stride - L.reach(),
                                     first_channel);
}

// One row for each pixel of the tile.
template <Layer L>
__tile__ auto pixels_under(auto halo, int dy, int dx) {
  using Pixels = ct::shape<1, L.tile_height, L.tile_width, L.slice>;
  auto pixels = tx::window<Pixels, ct::shape<1, L.stride, L.stride, 1>>(halo, 0, dy * L.dilation, dx * L.dilation, 0);
  return ct::reshape<ct::shape<L.tile_height * L.tile_width, L.slice>>(pixels);
}

template <Layer L>
__tile__ void store_pixels(__half* out, Size size, auto sums) {
  ct::tensor_span output{out, ct::extents{size.batch, ct::ceildiv(size.height, L.stride),
                                          ct::ceildiv(size.width, L.stride), ct::integral_constant<L.filters>{}}};
  auto pixels = ct::reshape<ct::shape<1, L.tile_height, L.tile_width, L.filters>>(ct::element_cast<__half>(sums));
  tx::store_at(output, pixels, ct::bid().z, ct::bid().y * L.tile_height, ct::bid().x * L.tile_width, 0);
}

// The weights are [side, side, channels, filters].
template <Layer L, bool WindowIsSecond>
__tile_global__ void convolution(const __half* __restrict__ images, const __half* __restrict__ weights,
                                 __half* __restrict__ out, Size size) {
  constexpr int kPixels = L.tile_height * L.tile_width, kSlices = L.channels / L.slice;
  using Sums = std::conditional_t<WindowIsSecond, ct::shape<L.filters, kPixels>, ct::shape<kPixels, L.filters>>;
  ct::partition_view taps{ct::tensor_span{weights, ct::shape<L.side * L.side * L.channels, L.filters>{}},
                          ct::shape<L.slice, L.filters>{}};
  auto acc = ct::zeros<ct::tile<float, Sums>>();
  for (int slice = 0; slice < kSlices; ++slice) {
    auto halo = load_halo<L>(images, size, slice * L.slice);
    for (int dy = 0; dy < L.side; ++dy) {
      for (int dx = 0; dx < L.side; ++dx) {
        auto tap = taps.load((dy * L.side + dx) * kSlices + slice, 0);
        if constexpr (WindowIsSecond) {
          acc = ct::mma(ct::transpose(tap), ct::transpose(pixels_under<L>(halo, dy, dx)), acc);
        } else {
          acc = ct::mma(pixels_under<L>(halo, dy, dx), tap, acc);
        }
      }
    }
  }
  if constexpr (WindowIsSecond) {
    store_pixels<L>(out, size, ct::transpose(acc));
  } else {
    store_pixels<L>(out, size, acc);
  }
}

// Factors from -1 to 1 keep the sums exact in half precision.
template <Layer L, bool WindowIsSecond = false>
void test(const char* name, Size size) {
  const int height = tiles(size.height, L.stride), width = tiles(size.width, L.stride);
  const auto pixels = expect::integers(size.batch * size.height * size.width * L.channels, 1, -1, 1);
  const auto taps = expect::integers(L.side * L.side * L.channels * L.filters, 2, -1, 1);
  const expect::Buffer<__half> images(pixels), weights(taps), out(size.batch * height * width * L.filters);
  const dim3 grid(tiles(width, L.tile_width), tiles(height, L.tile_height), size.batch);
  convolution<L, WindowIsSecond><<<grid, 1>>>(images.data(), weights.data(), out.data(), size);

  expect::equal(name, out, L.filters, [&](int pixel, int filter) {
    const int n = pixel / width / height, y = pixel / width % height, x = pixel % width;
    return expect::sum(0, L.side * L.side, [&](int tap) {
      const int v = fold(y * L.stride + tap / L.side * L.dilation - L.reach(), size.height, L.border);
      const int u = fold(x * L.stride + tap % L.side * L.dilation - L.reach(), size.width, L.border);
      if (v < 0 || u < 0) return 0.0;
      const double* channels = &pixels[((n * size.height + v) * size.width + u) * L.channels];
      return expect::sum(0, L.channels,
                         [&](int c) { return channels[c] * taps[(tap * L.channels + c) * L.filters + filter]; });
    });
  });
}

int main() {
  test<Layer{64, 32, 16, 8}>("tiles 8 wide", {1, 19, 21});
  test<Layer{32, 32, 8, 16}>("tiles 16 wide", {1, 18, 35});
  test<Layer{16, 64, 4, 32}>("tiles 32 wide", {3, 5, 37});
  test<Layer{8, 16, 2, 64}>("tiles 64 wide", {1, 7, 131});
  test<Layer{64, 64, 2, 64}>("64 channels and filters", {3, 5, 20});
  test<Layer{.channels = 32, .filters = 16, .tile_height = 4, .tile_width = 16, .stride = 2}>("stride 2", {1, 21, 70});
  test<Layer{.channels = 16, .filters = 16, .tile_height = 2, .tile_width = 64, .dilation = 2}>("dilation 2",
                                                                                                {2, 7, 70});
  test<Layer{.channels = 128, .filters = 16, .tile_height = 2, .tile_width = 64, .slice = 32}>("slices", {1, 5, 67});
  test<Layer{
      .channels = 16, .filters = 24, .tile_height = 5, .tile_width = 12, .side = 5, .border = tx::border::clamp}>(
      "5 x 5, clamped, odd tiles", {1, 13, 29});
  test<Layer{3, 8, 4, 16}>("3 channels", {2, 9, 19});
  test<Layer{32, 64, 2, 32}, true>("the window second", {1, 9, 35});
  return expect::finish("convolutions");
}
