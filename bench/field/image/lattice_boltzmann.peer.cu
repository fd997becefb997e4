// A thread for each cell.
extern "C" __global__ void peer(const float* __restrict__ in, const unsigned char* __restrict__ solid,
                                float* __restrict__ out, int nz, int ny, int nx, float omega) {
  constexpr int cx[] = {0, 1, -1, 0, 0, 0, 0, 1, -1, 1, -1, 1, -1, 1, -1, 0, 0, 0, 0};
  constexpr int cy[] = {0, 0, 0, 1, -1, 0, 0, 1, -1, -1, 1, 0, 0, 0, 0, 1, -1, 1, -1};
  constexpr int cz[] = {0, 0, 0, 0, 0, 1, -1, 0, 0, 0, 0, 1, -1, -1, 1, 1, -1, -1, 1};
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y, z = blockIdx.z, cells = nz * ny * nx;
  const int xs[] = {x + 1 < nx ? x + 1 : 0, x, (x ? x : nx) - 1}, ys[] = {y + 1 < ny ? y + 1 : 0, y, (y ? y : ny) - 1},
            zs[] = {z + 1 < nz ? z + 1 : 0, z, (z ? z : nz) - 1}, at = (z * ny + y) * nx + x;
  float f[19], density = 0, ux = 0, uy = 0, uz = 0;
  const bool is_solid = solid[at];
#pragma unroll
  for (int q = 0; q < 19; ++q) {
    f[q] = in[q * cells + (zs[cz[q] + 1] * ny + ys[cy[q] + 1]) * nx + xs[cx[q] + 1]];
    density += f[q], ux += cx[q] * f[q], uy += cy[q] * f[q], uz += cz[q] * f[q];
  }
  const float inverse = 1 / density;
  ux *= inverse, uy *= inverse, uz *= inverse;
  const float rest = 1 - 1.5f * (ux * ux + uy * uy + uz * uz);
#pragma unroll
  for (int q = 0; q < 19; ++q) {
    const float weight = q == 0  ? 1.0f / 3
                         : q < 7 ? 1.0f / 18
                                 : 1.0f / 36,
                along = cx[q] * ux + cy[q] * uy + cz[q] * uz;
    const float equilibrium = weight * density * (rest + along * (3 + 4.5f * along));
    out[q * cells + at] = is_solid ? f[q == 0 ? 0 : q % 2 ? q + 1 : q - 1] : f[q] + omega * (equilibrium - f[q]);
  }
}
