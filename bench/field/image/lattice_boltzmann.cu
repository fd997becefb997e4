// One step of a D3Q19 lattice Boltzmann fluid in a periodic box: pull, then collide, or bounce back in solid cells.
// try: -DTY=2 -DTX=128
// try: -DTY=1 -DTX=256 --hint num_worker_warps_per_cta=8
// try: -DTY=2 -DTX=256 --hint num_worker_warps_per_cta=4
#include <tile2cu/tile.h>

#include <cstdint>

namespace tx = tile2cu;

constexpr int Q = 19;

__tile_global__ void lattice_boltzmann(const float* __restrict__ in, const uint8_t* __restrict__ solid,
                                       float* __restrict__ out, int nz, int ny, int nx, float omega) {
  constexpr int cx[Q] = {0, 1, -1, 0, 0, 0, 0, 1, -1, 1, -1, 1, -1, 1, -1, 0, 0, 0, 0};
  constexpr int cy[Q] = {0, 0, 0, 1, -1, 0, 0, 1, -1, -1, 1, 0, 0, 0, 0, 1, -1, 1, -1};
  constexpr int cz[Q] = {0, 0, 0, 0, 0, 1, -1, 0, 0, 0, 0, 1, -1, -1, 1, 1, -1, -1, 1};
  using Cells = ct::shape<TY, TX>;
  using Floats = ct::tile<float, Cells>;
  const int x = ct::bid().x * TX, y = ct::bid().y * TY, z = ct::bid().z;
  const tx::span<const float, 4> source{in, Q, nz, ny, nx};

  Floats f[Q];
  auto density = ct::zeros<Floats>(), ux = density, uy = density, uz = density;
  for (int q = 0; q < Q; ++q) {
    f[q] = tx::load_at<Cells, tx::border::wrap>(source, q, z - cz[q], y - cy[q], x - cx[q]);
    density += f[q], ux += cx[q] * f[q], uy += cy[q] * f[q], uz += cz[q] * f[q];
  }
  auto inverse = 1.0f / density;
  ux *= inverse, uy *= inverse, uz *= inverse;
  auto rest = 1.0f - 1.5f * (ux * ux + uy * uy + uz * uz);
  auto is_solid = tx::load_at<Cells>(tx::span<const uint8_t, 3>{solid, nz, ny, nx}, z, y, x) != uint8_t(0);
  for (int q = 0; q < Q; ++q) {
    const float weight = q == 0 ? 1.0f / 3 : q < 7 ? 1.0f / 18 : 1.0f / 36;
    const int opposite = q == 0 ? 0 : q % 2 ? q + 1 : q - 1;
    auto along = cx[q] * ux + cy[q] * uy + cz[q] * uz;
    auto equilibrium = weight * density * (rest + along * (3.0f + 4.5f * along));
    auto result = ct::select(is_solid, f[opposite], f[q] + omega * (equilibrium - f[q]));
    tx::store_at(tx::span<float, 4>{out, Q, nz, ny, nx}, result, q, z, y, x);
  }
}

void run(const float* in, const uint8_t* solid, float* out, int nz, int ny, int nx, float omega, cudaStream_t stream) {
  lattice_boltzmann<<<dim3((nx + TX - 1) / TX, (ny + TY - 1) / TY, nz), 1, 0, stream>>>(in, solid, out, nz, ny, nx,
                                                                                        omega);
}
