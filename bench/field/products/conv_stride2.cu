// A 3 x 3 convolution with stride 2 of NHWC images in fp16, from 64 to 128 channels. Filters are [K, 3, 3, C].
// try: -DTH=2 -DTW=64
// try: -DTH=8 -DTW=16
// try: -DTH=8 -DTW=8
// try: -DTH=4 -DTW=16 --hint num_worker_warps_per_cta=4
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;

constexpr int C = 64, K = 128;

__tile_global__ void conv_stride2(const __half* __restrict__ images, const __half* __restrict__ filters,
                                  __half* __restrict__ out, int batch, int height, int width) {
  const ct::partition_view taps{ct::tensor_span{filters, ct::shape<K, 9 * C>{}}, ct::shape<K, C>{}};
  const int n = ct::bid().z, y = ct::bid().y * TH, x = ct::bid().x * TW;
  const tx::span<const __half, 4> input{images, batch, height, width, C};
  auto halo = tx::load_at<ct::shape<2 * TH + 1, 2 * TW + 1, C>>(input, n, 2 * y - 1, 2 * x - 1, 0);
  auto sum = ct::zeros<ct::tile<float, ct::shape<TH * TW, K>>>();
  for (int tap = 0; tap < 9; ++tap) {
    auto pixels = tx::window<ct::shape<TH, TW, C>, ct::shape<2, 2, 1>>(halo, tap / 3, tap % 3, 0);
    sum = ct::mma(ct::reshape<ct::shape<TH * TW, C>>(pixels), ct::transpose(taps.load(0, tap)), sum);
  }
  auto result = ct::reshape<ct::shape<TH, TW, K>>(ct::element_cast<__half>(sum));
  tx::store_at(tx::span<__half, 4>{out, batch, height / 2, width / 2, K}, result, n, y, x, 0);
}

void run(const __half* images, const __half* filters, __half* out, int batch, int height, int width,
         cudaStream_t stream) {
  const dim3 grid((width / 2 + TW - 1) / TW, (height / 2 + TH - 1) / TH, batch);
  conv_stride2<<<grid, 1, 0, stream>>>(images, filters, out, batch, height, width);
}
