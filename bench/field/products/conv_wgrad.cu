// The gradient of the [K, 3, 3, C] filters of a 3 x 3 convolution of NHWC images in fp16. A block sums ROWS rows of
// taps.
// try: -DTH=2 -DTW=64 -DROWS=1
// try: -DTH=2 -DTW=64 -DROWS=3
// try: -DTH=4 -DTW=64 -DROWS=1 --hint num_worker_warps_per_cta=4
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;

constexpr int C = 64, K = 64;

__tile_global__ void conv_wgrad(const __half* __restrict__ images, const __half* __restrict__ gradients,
                                float* __restrict__ out, int batch, int height, int width) {
  const int across = ct::ceildiv(width, TW), down = ct::ceildiv(height, TH), first = ct::bid().x * ROWS;
  ct::tile<float, ct::shape<K, C>> sums[3 * ROWS];
  for (auto& sum : sums) sum = ct::zeros<ct::tile<float, ct::shape<K, C>>>();
  for (int i : ct::irange(int(ct::bid().y), batch * down * across, int(ct::num_blocks().y))) {
    const int n = i / across / down, y = i / across % down * TH, x = i % across * TW;
    auto halo = tx::load_at<ct::shape<TH + ROWS - 1, TW + 2, C>>(
        tx::span<const __half, 4>{images, batch, height, width, C}, n, y + first - 1, x - 1, 0);
    auto gradient =
        tx::load_at<ct::shape<TH, TW, K>>(tx::span<const __half, 4>{gradients, batch, height, width, K}, n, y, x, 0);
    for (int tap = 0; tap < 3 * ROWS; ++tap) {
      auto pixels = ct::reshape<ct::shape<TH * TW, C>>(tx::window<ct::shape<TH, TW, C>>(halo, tap / 3, tap % 3, 0));
      sums[tap] = ct::mma(ct::transpose(ct::reshape<ct::shape<TH * TW, K>>(gradient)), pixels, sums[tap]);
    }
  }
  for (int tap = 0; tap < 3 * ROWS; ++tap)
    tx::atomic_add_at(ct::tensor_span{out, ct::shape<K, 9 * C>{}}, sums[tap], 0, (3 * first + tap) * C);
}

void run(const __half* images, const __half* gradients, float* out, int batch, int height, int width,
         int multiprocessors, cudaStream_t stream) {
  cudaMemsetAsync(out, 0, K * 9 * C * sizeof(float), stream);
  conv_wgrad<<<dim3(3 / ROWS, multiprocessors * ROWS / 3), 1, 0, stream>>>(images, gradients, out, batch, height,
                                                                           width);
}
