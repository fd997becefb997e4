// A dense (2R + 1) x (2R + 1) stencil with run-time weights; pixels outside the image are zero.
#include <tile2cu/tile.h>

#include <cstdint>
#include <type_traits>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

struct Weights {
  float at[(2 * RADIUS + 1) * (2 * RADIUS + 1)];
};

template <class Pixel, int R, int TH, int TW>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS)]]
__tile_global__ void stencil(const Pixel* __restrict__ image, Weights weights, Pixel* __restrict__ out) {
  constexpr ct::shape<SIDE, SIDE> kSize;
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto pixels = tx::load_at<ct::shape<TH + 2 * R, TW + 2 * R>>(ct::tensor_span{image, kSize}, y - R, x - R);
  auto halo = ct::element_cast<float>(pixels);
  auto sum = ct::zeros<ct::tile<float, ct::shape<TH, TW>>>();
  for (int dy = 0; dy <= 2 * R; ++dy) {
    for (int dx = 0; dx <= 2 * R; ++dx) {
      sum += weights.at[dy * (2 * R + 1) + dx] * tx::window<ct::shape<TH, TW>>(halo, dy, dx);
    }
  }
  if constexpr (std::is_integral_v<Pixel>) {
    tx::store_at(ct::tensor_span{out, kSize}, tx::saturate_cast<Pixel>(sum), y, x);
  } else {
    tx::store_at(ct::tensor_span{out, kSize}, sum, y, x);
  }
}

extern "C" int run(const PIXEL* image, const Weights* weights, PIXEL* out, cudaStream_t stream) {
  const dim3 grid((SIDE + TILE_W - 1) / TILE_W, (SIDE + TILE_H - 1) / TILE_H);
  stencil<PIXEL, RADIUS, TILE_H, TILE_W><<<grid, 1, 0, stream>>>(image, *weights, out);
  return cudaGetLastError();
}
