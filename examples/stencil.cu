// A 5 x 5 stencil with run-time weights. Pixels outside the image repeat the nearest one inside.
#include <tile2cu/tile.h>

#include <algorithm>

#include "support.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int R = 2, TH = 32, TW = 128;

__tile_global__ void stencil(const float* __restrict__ image, const float* __restrict__ weights,
                             float* __restrict__ out, int height, int width) {
  ct::tensor_span input{image, ct::extents{height, width}};
  ct::tensor_span output{out, ct::extents{height, width}};
  int y = ct::bid().y * TH, x = ct::bid().x * TW;

  auto halo = tx::load_at<ct::shape<TH + 2 * R, TW + 2 * R>, tx::border::clamp>(input, y - R, x - R);
  auto sum = ct::zeros<ct::tile<float, ct::shape<TH, TW>>>();
  for (int dy = 0; dy <= 2 * R; ++dy) {
    for (int dx = 0; dx <= 2 * R; ++dx) {
      sum += weights[dy * (2 * R + 1) + dx] * tx::window<ct::shape<TH, TW>>(halo, dy, dx);
    }
  }
  tx::store_at(output, sum, y, x);
}

int main() {
  const int height = 100, width = 300, side = 2 * R + 1;
  const auto image = random_values<float>(height * width), weights = random_values<float>(side * side);
  DeviceArray<float> device_image(image), device_weights(weights), device_out(height * width);
  const dim3 grid((width + TW - 1) / TW, (height + TH - 1) / TH);
  stencil<<<grid, 1>>>(device_image.data(), device_weights.data(), device_out.data(), height, width);

  std::vector<float> expected(height * width);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      for (int tap = 0; tap < side * side; ++tap) {
        const int v = std::clamp(y + tap / side - R, 0, height - 1), u = std::clamp(x + tap % side - R, 0, width - 1);
        expected[y * width + x] += weights[tap] * image[v * width + u];
      }
    }
  }
  return compare("stencil", device_out.read(), expected, 1e-5f, 0);
}
