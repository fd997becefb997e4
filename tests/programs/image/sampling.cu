// Windows over channels and volumes, with strides and dilation; replaced parts and gathers.
#include "planes.h"

using enum tx::border;

// A 3 x 3 filter of each channel by itself. The images are [height, width, C].
template <tx::border Border, int C, int Stride, int Dilation, int TH, int TW, class T>
__tile_global__ void depthwise(const T* __restrict__ image, const float* __restrict__ weights, float* __restrict__ out,
                               int height, int width) {
  using Halo = ct::shape<(TH - 1) * Stride + 2 * Dilation + 1, (TW - 1) * Stride + 2 * Dilation + 1, C>;
  constexpr ct::integral_constant<C> channels;
  ct::tensor_span input{image, ct::extents{height, width, channels}};
  ct::tensor_span output{out, ct::extents{ct::ceildiv(height, Stride), ct::ceildiv(width, Stride), channels}};
  int y = ct::bid().y * TH, x = ct::bid().x * TW;

  auto halo = tx::load_at<Halo, Border>(input, y * Stride - Dilation, x * Stride - Dilation, 0);
  auto sum = ct::zeros<ct::tile<float, ct::shape<TH, TW, C>>>();
  for (int dy = 0; dy < 3; ++dy) {
    for (int dx = 0; dx < 3; ++dx) {
      auto taps = tx::window<ct::shape<TH, TW, C>, ct::shape<Stride, Stride, 1>>(halo, dy * Dilation, dx * Dilation, 0);
      sum += ct::load(weights + (dy * 3 + dx) * C + tx::arange<C>()) * ct::element_cast<float>(taps);
    }
  }
  tx::store_at(output, sum, y, x, 0);
}

template <class T, tx::border Border, int C, int Stride, int Dilation, int TH, int TW>
void test_depthwise(const char* name) {
  for (const auto [height, width] : {std::pair{3 * TH * Stride + 1, 3 * TW * Stride + 16}, {TH + 1, TW + 3}, {2, 1}}) {
    const int out_height = tiles(height, Stride), out_width = tiles(width, Stride);
    const auto pixels = expect::integers(height * width * C, 1, 0, 255), weights = expect::integers(9 * C, 2);
    const expect::Buffer<T> image(pixels);
    const expect::Buffer<float> device_weights(weights), out(out_height * out_width * C);
    const dim3 grid(tiles(out_width, TW), tiles(out_height, TH));
    depthwise<Border, C, Stride, Dilation, TH, TW>
        <<<grid, 1>>>(image.data(), device_weights.data(), out.data(), height, width);
    expect::equal(expect::label("%s, %d x %d", name, height, width), out, out_width * C, [&](int y, int i) {
      return sum_around(1, [&](int dy, int dx) {
        const int v = fold(y * Stride + dy * Dilation, height, Border);
        const int u = fold(i / C * Stride + dx * Dilation, width, Border), c = i % C;
        return v < 0 || u < 0 ? 0 : weights[(dy * 3 + dx + 4) * C + c] * pixels[(v * width + u) * C + c];
      });
    });
  }
}

template <tx::border Border, int TD, int TH, int TW>
__tile_global__ void seven_points(tx::span<const float, 3> volume, tx::span<float, 3> out) {
  int z = ct::bid().z * TD, y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = tx::load_at<ct::shape<TD + 2, TH + 2, TW + 2>, Border>(volume, z - 1, y - 1, x - 1);
  auto at = [&](int dz, int dy, int dx) { return tx::window<ct::shape<TD, TH, TW>>(halo, 1 + dz, 1 + dy, 1 + dx); };
  auto sum = at(-1, 0, 0) + 2 * at(1, 0, 0) + 3 * at(0, -1, 0) + 4 * at(0, 1, 0) + 5 * at(0, 0, -1) + 6 * at(0, 0, 1);
  tx::store_at(out, sum - 7 * at(0, 0, 0), z, y, x);
}

template <tx::border Border, int TD, int TH, int TW>
void test_seven_points(int depth, int height, int width) {
  const auto values = expect::integers(depth * height * width, 3, -99, 99);
  const expect::Buffer<float> volume(values), out(depth * height * width);
  const dim3 grid(tiles(width, TW), tiles(height, TH), tiles(depth, TD));
  seven_points<Border, TD, TH, TW><<<grid, 1>>>(tx::span<const float, 3>{volume.data(), depth, height, width},
                                                tx::span<float, 3>{out.data(), depth, height, width});
  expect::equal(expect::label("seven points, %d x %d x %d", depth, height, width), out, width, [&](int row, int x) {
    const auto at = [&](int dz, int dy, int dx) {
      const int w = fold(row / height + dz, depth, Border), v = fold(row % height + dy, height, Border);
      const int u = fold(x + dx, width, Border);
      return w < 0 || v < 0 || u < 0 ? 0 : values[(w * height + v) * width + u];
    };
    return at(-1, 0, 0) + 2 * at(1, 0, 0) + 3 * at(0, -1, 0) + 4 * at(0, 1, 0) + 5 * at(0, 0, -1) + 6 * at(0, 0, 1) -
           7 * at(0, 0, 0);
  });
}

// The windows run along the channels, and the result has none.
__tile_global__ void to_gray(const uint8_t* __restrict__ rgb, uint8_t* __restrict__ gray, int height, int width) {
  int y = ct::bid().y * 8, x = ct::bid().x * 64;
  ct::tensor_span image{rgb, ct::extents{height, width, ct::integral_constant<3>{}}};
  auto pixels = ct::element_cast<int>(tx::load_at<ct::shape<8, 64, 3>>(image, y, x, 0));
  auto channel = [&](int c) { return ct::reshape<ct::shape<8, 64>>(tx::window<ct::shape<8, 64, 1>>(pixels, 0, 0, c)); };
  auto luma = (77 * channel(0) + 150 * channel(1) + 29 * channel(2)) >> 8;
  tx::store_at(tx::span<uint8_t, 2>{gray, height, width}, ct::element_cast<uint8_t>(luma), y, x);
}

void test_to_gray(int height, int width) {
  const auto values = expect::integers(height * width * 3, 4, 0, 255);
  const expect::Buffer<uint8_t> rgb(values), gray(height * width);
  to_gray<<<dim3(tiles(width, 64), tiles(height, 8)), 1>>>(rgb.data(), gray.data(), height, width);
  expect::equal(expect::label("to gray, %d x %d", height, width), gray, width, [&](int y, int x) {
    const double* pixel = &values[(y * width + x) * 3];
    return as_read<uint8_t>(int(77 * pixel[0] + 150 * pixel[1] + 29 * pixel[2]) >> 8);
  });
}

constexpr int TH = 16, TW = 64;
using Tile = ct::shape<TH, TW>;

template <class In, class Out, class Want>
void test(const char* name, void (*kernel)(const In*, Out*, Size), Want want) {
  test_filter<In, Out, TH, TW>(
      name, [&](dim3 grid, const In* image, Out* out, Size size) { kernel<<<grid, 1>>>(image, out, size); }, want);
}

// The halo is carried through the loop, and its valid part shrinks by one pixel a step.
__tile_global__ void three_steps(const float* __restrict__ image, float* __restrict__ out, Size size) {
  using Inner = ct::shape<TH + 4, TW + 4>;
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = tx::load_at<ct::shape<TH + 6, TW + 6>, wrap>(plane(image, size), y - 3, x - 3);
  for (int step = 0; step < 3; ++step) {
    halo = tx::with_window(halo, tx::window<Inner>(halo, 0, 1) - 2 * tx::window<Inner>(halo, 1, 2), 1, 1);
  }
  tx::store_at(plane(out, size), tx::window<Tile>(halo, 3, 3), y, x);
}

double after_steps(const Plane<float>& image, int y, int x, int steps) {
  if (steps == 0) return image.at(y, x, wrap);
  return after_steps(image, y - 1, x, steps - 1) - 2 * after_steps(image, y, x + 1, steps - 1);
}

// Each pixel's value says which of its neighbours replaces it.
__tile_global__ void follow(const uint8_t* __restrict__ image, uint8_t* __restrict__ out, Size size) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = tx::load_at<ct::shape<TH + 4, TW + 4>>(plane(image, size), y - 2, x - 2);
  auto code = ct::element_cast<int>(tx::window<Tile>(halo, 2, 2));
  auto chosen = tx::gather(halo, tx::arange<TH, 0, 2>() + code % 5, tx::arange<TW, 1, 2>() + code / 5 % 5);
  tx::store_at(plane(out, size), chosen, y, x);
}

template <tx::border Border>
__tile_global__ void shear(const uint16_t* __restrict__ image, uint16_t* __restrict__ out, Size size) {
  int top = ct::bid().y * TH, left = ct::bid().x * TW;
  auto y = tx::arange<TH, 0, 2>(top);
  auto x = tx::arange<TW, 1, 2>(left);
  tx::store_at(plane(out, size), tx::load_gather<Border>(plane(image, size), 2 * y - 9, x - 3 * y), top, left);
}

template <tx::border Border>
void test_shear(const char* name) {
  test(name, shear<Border>, [](auto& image, int y, int x) { return image.at(2 * y - 9, x - 3 * y, Border); });
}

// The store starts off the tiles' corners, so that the first row and three columns stay as they were.
__tile_global__ void paste(const __half* __restrict__ image, __half* __restrict__ out, Size size) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  tx::store_at(plane(out, size), tx::load_at<Tile>(plane(image, size), y, x), y + 1, x + 3);
}

int main() {
  test_depthwise<uint8_t, clamp, 3, 1, 1, 8, 32>("u8, 3 channels");
  test_depthwise<uint8_t, mirror, 3, 1, 1, 16, 128>("u8, 3 channels on a multiple of 3 warps");
  test_depthwise<__half, zero, 8, 1, 2, 4, 32>("f16, 8 channels, dilation 2");
  test_depthwise<float, zero, 1, 2, 1, 8, 32>("f32, 1 channel, stride 2");
  test_depthwise<uint16_t, mirror, 3, 2, 2, 4, 16>("u16, 3 channels, stride 2, dilation 2");
  test_seven_points<zero, 4, 8, 32>(10, 19, 72);
  test_seven_points<zero, 4, 8, 32>(5, 9, 35);
  test_seven_points<wrap, 3, 5, 24>(7, 11, 52);
  test_to_gray(27, 144);
  test_to_gray(9, 67);

  test("three steps", three_steps, [](auto& image, int y, int x) { return after_steps(image, y, x, 3); });
  test("follow", follow, [](auto& image, int y, int x) {
    const int code = image.at(y, x);
    return image.at(y - 2 + code % 5, x - 2 + code / 5 % 5);
  });
  test_shear<zero>("shear, zero");
  test_shear<mirror>("shear, mirror");
  test("paste", paste, [](auto& image, int y, int x) { return image.at(y - 1, x - 3, zero, expect::untouched); });
  return expect::finish("sampling");
}
