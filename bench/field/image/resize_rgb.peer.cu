#include "pixels.cuh"

__device__ inline int source(int position, int step, int length, u32& weight) {
  const int fixed = min(max(position * step + step / 2 - 32768, 0), (length - 1) << 16),
            first = min(fixed >> 16, length - 2);
  weight = (fixed - (first << 16)) >> 5;
  return first;
}
// A lane takes every 32nd pixel, cut out of aligned words. A warp's row of 128 leaves through shared memory.
extern "C" __global__ void __launch_bounds__(128) resize(const u32* __restrict__ image, int height, int width,
                                                         u8* __restrict__ out, int out_width, int step_y, int step_x) {
  __shared__ __align__(16) u8 rows[4][4][384];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, top = (blockIdx.y * 4 + warp) * 4, pitch = width * 3 / 4;
  u32 at[4], weights[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    at[i] = 3 * source(blockIdx.x * 128 + 32 * i + lane, step_x, width, weights[i]);
    weights[i] = weights[i] << 16 | 2048 - weights[i];
  }
#pragma unroll
  for (int r = 0; r < 4; ++r) {
    u32 down;
    const u32* row = image + source(top + r, step_y, height, down) * pitch;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      u32 sum[3] = {1 << 21, 1 << 21, 1 << 21};
#pragma unroll
      for (int k = 0; k < 2; ++k) {
        const u32* p = row + k * pitch + at[i] / 4;
        const u32 a = p[0], b = p[1], c = at[i] % 4 == 3 ? p[2] : 0, weight = k ? down : 2048 - down;
        const u32 low = __funnelshift_r(a, b, 8 * at[i]), high = __funnelshift_r(b, c, 8 * at[i]),
                  rg = __byte_perm(low, high, 0x4130);
        sum[0] += weight * __dp2a_lo(weights[i], rg, 0u);
        sum[1] += weight * __dp2a_hi(weights[i], rg, 0u);
        sum[2] += weight * __dp2a_lo(weights[i], __byte_perm(low, high, 0x52), 0u);
      }
#pragma unroll
      for (int c = 0; c < 3; ++c) rows[warp][r][(32 * i + lane) * 3 + c] = sum[c] >> 22;
    }
  }
  __syncwarp();
#pragma unroll
  for (int i = lane; i < 96; i += 32)
    ((uint4*)(out + ((top + i / 24) * out_width + blockIdx.x * 128) * 3))[i % 24] = ((uint4*)rows[warp])[i];
}
