// One step of the acoustic wave equation, of eighth order in space. A block marches along z with nine planes at hand.
// try: -DTY=16 -DTX=64 -DDEPTH=48
// try: -DTY=16 -DTX=64 -DDEPTH=48 --hint num_worker_warps_per_cta=8 --hint stages=3
// try: -DTY=8 -DTX=64 -DDEPTH=48 --hint num_worker_warps_per_cta=4 --hint stages=1
#include <tile2cu/tile.h>

namespace tx = tile2cu;

constexpr int R = 4;

__tile_global__ void wave(const float* __restrict__ now, const float* __restrict__ before,
                          const float* __restrict__ speed, float* __restrict__ next, int nz, int ny, int nx) {
  using Plane = ct::shape<TY, TX>;
  constexpr float weights[] = {-205.0f / 72, 8.0f / 5, -1.0f / 5, 8.0f / 315, -1.0f / 560};
  const ct::extents size{nz, ny, nx};
  const ct::tensor_span u{now, size};
  const int x = ct::bid().x * TX, y = ct::bid().y * TY, first = ct::bid().z * DEPTH;

  ct::tile<float, Plane> planes[2 * R + 1];
  for (int i = 1; i <= 2 * R; ++i) planes[i] = tx::load_at<Plane>(u, first + i - R - 1, y, x);
  for (int z : ct::irange(first, ct::min(first + DEPTH, nz))) {
    for (int i = 0; i < 2 * R; ++i) planes[i] = planes[i + 1];
    planes[2 * R] = tx::load_at<Plane>(u, z + R, y, x);
    auto halo = tx::load_at<ct::shape<TY + 2 * R, TX + 2 * R>>(u, z, y - R, x - R);
    auto laplacian = 3 * weights[0] * planes[R];
    for (int r = 1; r <= R; ++r) {
      laplacian += weights[r] * (planes[R - r] + planes[R + r] + tx::window<Plane>(halo, R - r, R) +
                                 tx::window<Plane>(halo, R + r, R) + tx::window<Plane>(halo, R, R - r) +
                                 tx::window<Plane>(halo, R, R + r));
    }
    auto result = 2.0f * planes[R] - tx::load_at<Plane>(ct::tensor_span{before, size}, z, y, x) +
                  tx::load_at<Plane>(ct::tensor_span{speed, size}, z, y, x) * laplacian;
    tx::store_at(ct::tensor_span{next, size}, result, z, y, x);
  }
}

void run(const float* now, const float* before, const float* speed, float* next, int nz, int ny, int nx,
         cudaStream_t stream) {
  const dim3 grid((nx + TX - 1) / TX, (ny + TY - 1) / TY, (nz + DEPTH - 1) / DEPTH);
  wave<<<grid, 1, 0, stream>>>(now, before, speed, next, nz, ny, nx);
}
