// The strength of edges in an 8-bit image, |across| + |down| up to 255. The border is clamped.
#include <tile2cu/tile.h>

#include <cstdint>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

template <int TH, int TW>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS)]]
__tile_global__ void sobel(const uint8_t* __restrict__ image, uint8_t* __restrict__ out) {
  constexpr ct::shape<SIDE, SIDE> kSize;
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto pixels = tx::load_at<ct::shape<TH + 2, TW + 2>, tx::border::clamp>(ct::tensor_span{image, kSize}, y - 1, x - 1);
  auto halo = ct::element_cast<int>(pixels);
  auto at = [&](int dy, int dx) { return tx::window<ct::shape<TH, TW>>(halo, dy, dx); };
  auto across = at(0, 2) + 2 * at(1, 2) + at(2, 2) - (at(0, 0) + 2 * at(1, 0) + at(2, 0));
  auto down = at(2, 0) + 2 * at(2, 1) + at(2, 2) - (at(0, 0) + 2 * at(0, 1) + at(0, 2));
  tx::store_at(ct::tensor_span{out, kSize}, tx::saturate_cast<uint8_t>(ct::abs(across) + ct::abs(down)), y, x);
}

extern "C" int run(const uint8_t* image, uint8_t* out, cudaStream_t stream) {
  const dim3 grid((SIDE + TILE_W - 1) / TILE_W, (SIDE + TILE_H - 1) / TILE_H);
  sobel<TILE_H, TILE_W><<<grid, 1, 0, stream>>>(image, out);
  return cudaGetLastError();
}
