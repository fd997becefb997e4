#include "pixels.cuh"

extern "C" __global__ void __launch_bounds__(128)
    flat(const u32* __restrict__ packed, const float* __restrict__ dark, const float* __restrict__ gain,
         uint4* __restrict__ out, int width) {
  const int x = blockIdx.x * 128 + threadIdx.x, y = blockIdx.y * 8, n = width / 8;
  float d[8], g[8];
#pragma unroll
  for (int i = 0; i < 8; i += 4)
    *(float4*)(d + i) = *(const float4*)(dark + 8 * x + i), *(float4*)(g + i) = *(const float4*)(gain + 8 * x + i);
  u32 w[8][4] = {};
#pragma unroll
  for (int r = 0; r < 8; ++r)
#pragma unroll
    for (int i = 0; i < 3; ++i) w[r][i] = packed[((y + r) * n + x) * 3 + i];
#pragma unroll
  for (int r = 0; r < 8; ++r) {
    u32 v[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const u32 raw = __funnelshift_r(w[r][12 * i / 32], w[r][12 * i / 32 + 1], 12 * i % 32) & 0xFFF;
      v[i] = rounded((__uint_as_float(raw | 0x4B000000) - 8388608.f - d[i]) * g[i]);
    }
    out[(y + r) * n + x] =
        make_uint4(pack_halves(v[0], v[1]), pack_halves(v[2], v[3]), pack_halves(v[4], v[5]), pack_halves(v[6], v[7]));
  }
}
