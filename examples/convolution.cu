// A 3 x 3 convolution layer with a bias and ReLU, in fp16 with float sums. Pixels outside the image are zero.
// The images are [batch, height, width, C], the filters [3, 3, C, K] and the results [batch, height, width, K].
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include <algorithm>

#include "support.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int C = 64, K = 64, TH = 4, TW = 64;

__tile_global__ void convolution(const __half* __restrict__ images, const __half* __restrict__ filters,
                                 const float* __restrict__ bias, __half* __restrict__ out, int batch, int height,
                                 int width) {
  ct::tensor_span input{images, ct::extents{batch, height, width, ct::integral_constant<C>{}}};
  ct::tensor_span output{out, ct::extents{batch, height, width, ct::integral_constant<K>{}}};
  ct::partition_view taps{ct::tensor_span{filters, ct::shape<9 * C, K>{}}, ct::shape<C, K>{}};
  int n = ct::bid().z, y = ct::bid().y * TH, x = ct::bid().x * TW;

  auto halo = tx::load_at<ct::shape<TH + 2, TW + 2, C>>(input, n, y - 1, x - 1, 0);
  auto sum = ct::zeros<ct::tile<float, ct::shape<TH * TW, K>>>();
  for (int dy = 0; dy < 3; ++dy) {
    for (int dx = 0; dx < 3; ++dx) {
      auto pixels = tx::window<ct::shape<TH, TW, C>>(halo, dy, dx, 0);
      sum = ct::mma(ct::reshape<ct::shape<TH * TW, C>>(pixels), taps.load(dy * 3 + dx, 0), sum);
    }
  }
  auto result = ct::element_cast<__half>(ct::max(sum + ct::load(bias + tx::arange<K>()), 0.0f));
  tx::store_at(output, ct::reshape<ct::shape<TH, TW, K>>(result), n, y, x, 0);
}

int main() {
  const int batch = 2, height = 5, width = 70, pixels = batch * height * width;
  const auto images = random_values<__half>(pixels * C), filters = random_values<__half>(9 * C * K);
  const auto bias = random_values<float>(K);
  DeviceArray<__half> device_images(images), device_filters(filters), device_out(pixels * K);
  DeviceArray<float> device_bias(bias);
  const dim3 grid((width + TW - 1) / TW, (height + TH - 1) / TH, batch);
  convolution<<<grid, 1>>>(device_images.data(), device_filters.data(), device_bias.data(), device_out.data(), batch,
                           height, width);

  const std::vector<float> inputs(images.begin(), images.end()), weights(filters.begin(), filters.end());
  std::vector<float> expected(pixels * K);
  for (int i = 0; i < pixels * K; ++i) {
    const int pixel = i / K, k = i % K, y = pixel / width % height, x = pixel % width;
    float sum = bias[k];
    for (int tap = 0; tap < 9; ++tap) {
      const int dy = tap / 3 - 1, dx = tap % 3 - 1;
      if (y + dy < 0 || y + dy >= height || x + dx < 0 || x + dx >= width) continue;
      for (int c = 0; c < C; ++c) sum += inputs[(pixel + dy * width + dx) * C + c] * weights[(tap * C + c) * K + k];
    }
    expected[i] = std::max(sum, 0.0f);
  }
  return compare("convolution", device_out.read(), expected, 5e-4f, 5e-4f);
}
