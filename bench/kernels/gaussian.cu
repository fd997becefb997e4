// A separable blur with run-time weights; pixels outside the image are zero. Both passes work on one halo tile.
#include <tile2cu/tile.h>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

struct Weights {
  float at[2 * RADIUS + 1];
};

template <int R, int TH, int TW>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS)]]
__tile_global__ void gaussian(const float* __restrict__ image, Weights weights, float* __restrict__ out) {
  constexpr ct::shape<SIDE, SIDE> kSize;
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = tx::load_at<ct::shape<TH + 2 * R, TW + 2 * R>>(ct::tensor_span{image, kSize}, y - R, x - R);

  auto rows = ct::zeros<ct::tile<float, ct::shape<TH + 2 * R, TW>>>();
  for (int dx = 0; dx <= 2 * R; ++dx) rows += weights.at[dx] * tx::window<ct::shape<TH + 2 * R, TW>>(halo, 0, dx);

  auto blurred = ct::zeros<ct::tile<float, ct::shape<TH, TW>>>();
  for (int dy = 0; dy <= 2 * R; ++dy) blurred += weights.at[dy] * tx::window<ct::shape<TH, TW>>(rows, dy, 0);
  tx::store_at(ct::tensor_span{out, kSize}, blurred, y, x);
}

extern "C" int run(const float* image, const Weights* weights, float* out, cudaStream_t stream) {
  const dim3 grid((SIDE + TILE_W - 1) / TILE_W, (SIDE + TILE_H - 1) / TILE_H);
  gaussian<RADIUS, TILE_H, TILE_W><<<grid, 1, 0, stream>>>(image, *weights, out);
  return cudaGetLastError();
}
