// Bilinear resampling through a 2 x 3 matrix that maps (y, x, 1) to the source; pixels outside it are zero.
#include <tile2cu/tile.h>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

struct Matrix {
  float yy, yx, y0, xy, xx, x0;
};

template <int TH, int TW>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS)]]
__tile_global__ void affine_warp(const float* __restrict__ image, Matrix matrix, float* __restrict__ out) {
  constexpr ct::shape<SIDE, SIDE> kSize;
  int top = ct::bid().y * TH, left = ct::bid().x * TW;
  auto y = ct::element_cast<float>(tx::arange<TH, 0, 2>(top));
  auto x = ct::element_cast<float>(tx::arange<TW, 1, 2>(left));
  auto v = matrix.yy * y + (matrix.yx * x + matrix.y0), u = matrix.xy * y + (matrix.xx * x + matrix.x0);
  auto row = ct::element_cast<int>(ct::floor(v)), column = ct::element_cast<int>(ct::floor(u));

  auto pixel = [&](int dy, int dx) { return tx::load_gather(ct::tensor_span{image, kSize}, row + dy, column + dx); };
  auto blend = [](auto a, auto b, auto position) { return a + (b - a) * (position - ct::floor(position)); };
  auto result = blend(blend(pixel(0, 0), pixel(0, 1), u), blend(pixel(1, 0), pixel(1, 1), u), v);
  ct::partition_view{ct::tensor_span{out, kSize}, ct::shape<TH, TW>{}}.store(result, ct::bid().y, ct::bid().x);
}

extern "C" int run(const float* image, const Matrix* matrix, float* out, cudaStream_t stream) {
  static_assert(SIDE % TILE_H == 0 && SIDE % TILE_W == 0);
  affine_warp<TILE_H, TILE_W><<<dim3(SIDE / TILE_W, SIDE / TILE_H), 1, 0, stream>>>(image, *matrix, out);
  return cudaGetLastError();
}
