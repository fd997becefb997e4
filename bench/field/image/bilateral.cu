// A 7 x 7 bilateral filter of 16-bit pixels. A weight is 2^(space * distance^2 + range * difference^2). The border is
// clamped.
// try: -DTH=32 -DTW=64
// try: -DTH=16 -DTW=64
// try: -DTH=16 -DTW=128 --hint num_worker_warps_per_cta=8
#include <tile2cu/tile.h>

#include <cstdint>

namespace tx = tile2cu;

__tile_global__ void bilateral(const uint16_t* __restrict__ image, uint16_t* __restrict__ out, int height, int width,
                               float space, float range) {
  constexpr int R = 3;
  using Tile = ct::shape<TH, TW>;
  const int y = ct::bid().y * TH, x = ct::bid().x * TW;
  const tx::span<const uint16_t, 2> input{image, height, width};
  auto halo =
      ct::element_cast<float>(tx::load_at<ct::shape<TH + 2 * R, TW + 2 * R>, tx::border::clamp>(input, y - R, x - R));
  auto centre = tx::window<Tile>(halo, R, R);
  auto sum = ct::zeros<ct::tile<float, Tile>>(), total = sum;
  for (int dy = -R; dy <= R; ++dy) {
    for (int dx = -R; dx <= R; ++dx) {
      auto pixel = tx::window<Tile>(halo, R + dy, R + dx), difference = pixel - centre;
      auto weight =
          ct::exp2(difference * difference * range + space * (dy * dy + dx * dx), ct::round_subnormals_to_zero_t{});
      sum += weight * pixel;
      total += weight;
    }
  }
  tx::store_at(tx::span<uint16_t, 2>{out, height, width}, tx::saturate_cast<uint16_t>(sum / total), y, x);
}

void run(const uint16_t* image, uint16_t* out, int height, int width, float space, float range, cudaStream_t stream) {
  bilateral<<<dim3((width + TW - 1) / TW, (height + TH - 1) / TH), 1, 0, stream>>>(image, out, height, width, space,
                                                                                   range);
}
