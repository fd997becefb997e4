// An 8-bit RGGB mosaic to interleaved RGB, by gradient-corrected 5 x 5 interpolation. The border is mirrored.
// try: -DTH=16 -DTW=128
// try: -DTH=32 -DTW=128
// try: -DTH=8 -DTW=256
#include <tile2cu/tile.h>

#include <cstdint>

namespace tx = tile2cu;

__tile_global__ void demosaic(const uint8_t* __restrict__ mosaic, uint8_t* __restrict__ out, int height, int width) {
  const int y = ct::bid().y * TH, x = ct::bid().x * TW;
  const tx::span<const uint8_t, 2> input{mosaic, height, width};
  auto halo = ct::element_cast<int>(tx::load_at<ct::shape<TH + 4, TW + 4>, tx::border::mirror>(input, y - 2, x - 2));
  // The colours at one site of each 2 x 2 cell, in sixteenths.
  auto site = [&](int sy, int sx) {
    auto at = [&](int dy, int dx) {
      auto pixels = tx::window<ct::shape<TH / 2, TW / 2>, ct::shape<2, 2>>(halo, 2 + sy + dy, 2 + sx + dx);
      return ct::reshape<ct::shape<TH / 2, 1, TW / 2, 1>>(pixels);
    };
    auto rgb = [](auto r, auto g, auto b) { return ct::cat<3>(ct::cat<3>(r, g), b); };
    auto c = at(0, 0), h1 = at(0, -1) + at(0, 1), v1 = at(-1, 0) + at(1, 0), h2 = at(0, -2) + at(0, 2),
         v2 = at(-2, 0) + at(2, 0);
    auto corners = at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1);
    auto green = 8 * c + 4 * (h1 + v1) - 2 * (h2 + v2), opposite = 12 * c + 4 * corners - 3 * (h2 + v2);
    auto across = 10 * c + 8 * h1 - 2 * (corners + h2) + v2, down = 10 * c + 8 * v1 - 2 * (corners + v2) + h2;
    if (sy == 0) return sx == 0 ? rgb(16 * c, green, opposite) : rgb(across, 16 * c, down);
    return sx == 0 ? rgb(down, 16 * c, across) : rgb(opposite, green, 16 * c);
  };
  auto cells = ct::cat<1>(ct::cat<3>(site(0, 0), site(0, 1)), ct::cat<3>(site(1, 0), site(1, 1)));
  auto result = ct::reshape<ct::shape<TH, TW * 3>>(tx::saturate_cast<uint8_t>((cells + 8) >> 4));
  tx::store_at(tx::span<uint8_t, 2>{out, height, 3 * width}, result, y, 3 * x);
}

void run(const uint8_t* mosaic, uint8_t* out, int height, int width, cudaStream_t stream) {
  demosaic<<<dim3((width + TW - 1) / TW, (height + TH - 1) / TH), 1, 0, stream>>>(mosaic, out, height, width);
}
