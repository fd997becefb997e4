// A 7 x 7 convolution with stride 2 of NHWC images in fp16, from 3 to 64 channels. Filters are [7, 7, 3, K].
// A filter's row meets 21 values that lie side by side, so each row is one product.
// try: -DTH=8 -DTW=16
// try: -DTH=16 -DTW=16
// try: -DTH=4 -DTW=16
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;

constexpr int K = 64;

__tile_global__ void conv_stem(const __half* __restrict__ images, const __half* __restrict__ filters,
                               __half* __restrict__ out, int batch, int height, int width) {
  const int n = ct::bid().z, y = ct::bid().y * TH, x = ct::bid().x * TW;
  const tx::span<const __half, 3> input{images, batch, height, 3 * width};
  auto halo = tx::load_at<ct::shape<2 * TH + 5, 6 * TW + 26>>(input, n, 2 * y - 3, 6 * x - 9);
  auto sum = ct::zeros<ct::tile<float, ct::shape<TH * TW, K>>>();
  for (int dy = 0; dy < 7; ++dy) {
    auto values =
        tx::gather(halo, 2 * tx::arange<TH, 0, 3>() + dy, 6 * tx::arange<TW, 1, 3>() + tx::arange<32, 2, 3>());
    auto weights = tx::load_at<ct::shape<32, K>>(ct::tensor_span{filters, ct::shape<7, 21, K>{}}, dy, 0, 0);
    sum = ct::mma(ct::reshape<ct::shape<TH * TW, 32>>(values), weights, sum);
  }
  auto result = ct::reshape<ct::shape<TH, TW, K>>(ct::element_cast<__half>(sum));
  tx::store_at(tx::span<__half, 4>{out, batch, height / 2, width / 2, K}, result, n, y, x, 0);
}

void run(const __half* images, const __half* filters, __half* out, int batch, int height, int width,
         cudaStream_t stream) {
  const dim3 grid((width / 2 + TW - 1) / TW, (height / 2 + TH - 1) / TH, batch);
  conv_stem<<<grid, 1, 0, stream>>>(images, filters, out, batch, height, width);
}
