#include "pixels.cuh"

// A warp takes a patch, and a lane one of its rows.
extern "C" __global__ void __launch_bounds__(128)
    ncc(const u8* __restrict__ good, const u8* __restrict__ test, float* __restrict__ scores, int width) {
  __shared__ uint4 halos[4][48][3];
  __shared__ u32 crosses[4][289], sums[4][48][17], squares[4][48][17];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, column = blockIdx.x * 4 + warp, x = column * 32,
            y = blockIdx.y * 32;
  u32 p[8], w[12], a = 0, aa = 0;
#pragma unroll
  for (int i = 0; i < 2; ++i) *(uint4*)(p + 4 * i) = ((const uint4*)(good + (y + lane) * width + x))[i];
#pragma unroll
  for (int i = lane; i < 160; i += 32)
    if (i < 144) halos[warp][i / 3][i % 3] = ((const uint4*)(test + (y + i / 3) * (width + 16) + x))[i % 3];
#pragma unroll
  for (int i = 0; i < 8; ++i) a = __dp4a(p[i], 0x01010101u, a), aa = __dp4a(p[i], p[i], aa);
  a = __reduce_add_sync(~0u, a), aa = __reduce_add_sync(~0u, aa);
  __syncwarp();
  for (int dy = 0; dy < 17; ++dy) {
#pragma unroll
    for (int i = 0; i < 3; ++i) *(uint4*)(w + 4 * i) = halos[warp][lane + dy][i];
#pragma unroll
    for (int dx = 0; dx < 17; ++dx) {
      u32 s = 0;
#pragma unroll
      for (int i = 0; i < 8; ++i)
        s = __dp4a(p[i], dx % 4 ? __funnelshift_r(w[dx / 4 + i], w[dx / 4 + i + 1], dx % 4 * 8) : w[dx / 4 + i], s);
      s = __reduce_add_sync(~0u, s);
      if (lane == 0) crosses[warp][dy * 17 + dx] = s;
    }
  }
  for (int r = lane; r < 48; r += 32) {
#pragma unroll
    for (int i = 0; i < 3; ++i) *(uint4*)(w + 4 * i) = halos[warp][r][i];
    u32 s = 0, q = 0;
#pragma unroll
    for (int i = 0; i < 8; ++i) s = __dp4a(w[i], 0x01010101u, s), q = __dp4a(w[i], w[i], q);
#pragma unroll
    for (int dx = 0; dx < 17; ++dx) {
      sums[warp][r][dx] = s, squares[warp][r][dx] = q;
      if (dx == 16) break;
      const u32 in = w[8 + dx / 4] >> dx % 4 * 8 & 255, out = w[dx / 4] >> dx % 4 * 8 & 255;
      s += in - out, q += (in - out) * (in + out);
    }
  }
  __syncwarp();
  if (lane >= 17) return;
  u32 s = 0, q = 0;
#pragma unroll
  for (int r = 0; r < 31; ++r) s += sums[warp][r][lane], q += squares[warp][r][lane];
  const float fa = a, spread = 1024.f * aa - fa * fa;
#pragma unroll
  for (int dy = 0; dy < 17; ++dy) {
    s += sums[warp][dy + 31][lane], q += squares[warp][dy + 31][lane];
    const float b = s;
    scores[(blockIdx.y * (width / 32) + column) * 289 + dy * 17 + lane] =
        (1024.f * crosses[warp][dy * 17 + lane] - fa * b) * rsqrtf(spread * (1024.f * q - b * b));
    s -= sums[warp][dy][lane], q -= squares[warp][dy][lane];
  }
}
