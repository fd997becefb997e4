// Marks the corners of an 8-bit image: Sobel gradients, a 3 x 3 structure tensor, and 3 x 3 maxima. Pixels outside are
// zero.
// try: -DTH=32 -DTW=128
// try: -DTH=32 -DTW=64
// try: -DTH=26 -DTW=128 --hint num_worker_warps_per_cta=8
#include <tile2cu/tile.h>

#include <cstdint>

namespace tx = tile2cu;

// f of each three neighbours, along an axis.
template <int DY, int DX, size_t H, size_t W, class F>
__tile__ auto along(ct::tile<float, ct::shape<H, W>> t, F f) {
  using Result = ct::shape<H - 2 * DY, W - 2 * DX>;
  return f(tx::window<Result>(t, 0, 0), tx::window<Result>(t, DY, DX), tx::window<Result>(t, 2 * DY, 2 * DX));
}

__tile_global__ void harris(const uint8_t* __restrict__ image, uint8_t* __restrict__ corners, int height, int width,
                            float k, float threshold) {
  const int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto smooth = [](auto a, auto b, auto c) { return a + 2 * b + c; };
  auto slope = [](auto a, auto, auto c) { return c - a; };
  auto add = [](auto a, auto b, auto c) { return a + b + c; };
  auto most = [](auto a, auto b, auto c) { return ct::max(ct::max(a, b), c); };
  auto box = [&](auto t) { return along<1, 0>(along<0, 1>(t, add), add); };
  auto halo = ct::element_cast<float>(
      tx::load_at<ct::shape<TH + 6, TW + 6>>(tx::span<const uint8_t, 2>{image, height, width}, y - 3, x - 3));
  auto gx = along<0, 1>(along<1, 0>(halo, smooth), slope), gy = along<0, 1>(along<1, 0>(halo, slope), smooth);
  auto xx = box(gx * gx), xy = box(gx * gy), yy = box(gy * gy);
  auto response = xx * yy - xy * xy - k * (xx + yy) * (xx + yy);
  auto is_corner = tx::window<ct::shape<TH, TW>>(response, 1, 1) >=
                   ct::max(along<1, 0>(along<0, 1>(response, most), most), threshold);
  tx::store_at(tx::span<uint8_t, 2>{corners, height, width}, ct::element_cast<uint8_t>(is_corner), y, x);
}

void run(const uint8_t* image, uint8_t* corners, int height, int width, float k, float threshold, cudaStream_t stream) {
  harris<<<dim3((width + TW - 1) / TW, (height + TH - 1) / TH), 1, 0, stream>>>(image, corners, height, width, k,
                                                                                threshold);
}
