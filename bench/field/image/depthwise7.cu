// A 7 x 7 depthwise convolution of NHWC images in fp16, summed in float. Filters are [7, 7, C].
// try: -DTH=8 -DTW=8 -DTC=64
// try: -DTH=14 -DTW=14 -DTC=32
// try: -DTH=8 -DTW=28 -DTC=32
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;

__tile_global__ void depthwise7(const __half* __restrict__ images, const __half* __restrict__ filters,
                                __half* __restrict__ out, int batch, int height, int width, int channels) {
  using Tile = ct::shape<TH, TW, TC>;
  const int slices = ct::ceildiv(channels, TC);
  const int n = ct::bid().z, y = ct::bid().y * TH, x = ct::bid().x / slices * TW, c = ct::bid().x % slices * TC;
  const tx::span<const __half, 4> input{images, batch, height, width, channels};
  auto halo = ct::element_cast<float>(tx::load_at<ct::shape<TH + 6, TW + 6, TC>>(input, n, y - 3, x - 3, c));
  auto sum = ct::zeros<ct::tile<float, Tile>>();
  for (int dy = 0; dy < 7; ++dy) {
    for (int dx = 0; dx < 7; ++dx) {
      auto weights = tx::load_at<ct::shape<TC>>(tx::span<const __half, 3>{filters, 7, 7, channels}, dy, dx, c);
      sum += ct::element_cast<float>(weights) * tx::window<Tile>(halo, dy, dx, 0);
    }
  }
  tx::store_at(tx::span<__half, 4>{out, batch, height, width, channels}, ct::element_cast<__half>(sum), n, y, x, c);
}

void run(const __half* images, const __half* filters, __half* out, int batch, int height, int width, int channels,
         cudaStream_t stream) {
  const dim3 grid((width + TW - 1) / TW * ((channels + TC - 1) / TC), (height + TH - 1) / TH, batch);
  depthwise7<<<grid, 1, 0, stream>>>(images, filters, out, batch, height, width, channels);
}
