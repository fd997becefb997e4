// The least of 15 x 15 pixels of an 8-bit image. Along each axis, 15 pixels are 5 runs of 3.
// try: -DTH=64 -DTW=128
// try: -DTH=32 -DTW=256
// try: -DTH=32 -DTW=128
// try: -DTH=64 -DTW=128 --hint num_worker_warps_per_cta=4
#include <tile2cu/tile.h>

#include <cstdint>

namespace tx = tile2cu;

// The least of N windows that are (DY, DX) apart.
template <int N, int DY, int DX, size_t H, size_t W>
__tile__ auto least(ct::tile<uint8_t, ct::shape<H, W>> pixels) {
  using Result = ct::shape<H - (N - 1) * DY, W - (N - 1) * DX>;
  auto result = tx::window<Result>(pixels, 0, 0);
  for (int i = 1; i < N; ++i) result = ct::min(result, tx::window<Result>(pixels, i * DY, i * DX));
  return result;
}

__tile_global__ void erosion(const uint8_t* __restrict__ image, uint8_t* __restrict__ out, int height, int width) {
  const int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo =
      tx::load_at_or<ct::shape<TH + 14, TW + 14>>(tx::span<const uint8_t, 2>{image, height, width}, 255, y - 7, x - 7);
  auto columns = least<5, 3, 0>(least<3, 1, 0>(halo));
  tx::store_at(tx::span<uint8_t, 2>{out, height, width}, least<5, 0, 3>(least<3, 0, 1>(columns)), y, x);
}

void run(const uint8_t* image, uint8_t* out, int height, int width, cudaStream_t stream) {
  erosion<<<dim3((width + TW - 1) / TW, (height + TH - 1) / TH), 1, 0, stream>>>(image, out, height, width);
}
