// The median of 3 x 3 pixels of an 8-bit image. The border is clamped.
#include <tile2cu/tile.h>

#include <cstdint>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

template <int TH, int TW>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS)]]
__tile_global__ void median(const uint8_t* __restrict__ image, uint8_t* __restrict__ out) {
  constexpr ct::shape<SIDE, SIDE> kSize;
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = tx::load_at<ct::shape<TH + 2, TW + 2>, tx::border::clamp>(ct::tensor_span{image, kSize}, y - 1, x - 1);
  auto at = [&](int dy, int dx) { return tx::window<ct::shape<TH, TW>>(halo, dy, dx); };
  auto least = [](auto a, auto b, auto c) { return ct::min(ct::min(a, b), c); };
  auto most = [](auto a, auto b, auto c) { return ct::max(ct::max(a, b), c); };
  auto middle = [](auto a, auto b, auto c) { return ct::max(ct::min(a, b), ct::min(ct::max(a, b), c)); };
  auto of_columns = [&](auto outer, auto inner) {
    auto column = [&](int dx) { return inner(at(0, dx), at(1, dx), at(2, dx)); };
    return outer(column(0), column(1), column(2));
  };
  auto result = middle(of_columns(most, least), of_columns(middle, middle), of_columns(least, most));
  tx::store_at(ct::tensor_span{out, kSize}, result, y, x);
}

extern "C" int run(const uint8_t* image, uint8_t* out, cudaStream_t stream) {
  const dim3 grid((SIDE + TILE_W - 1) / TILE_W, (SIDE + TILE_H - 1) / TILE_H);
  median<TILE_H, TILE_W><<<grid, 1, 0, stream>>>(image, out);
  return cudaGetLastError();
}
