#include "pixels.cuh"

// The tile program's three passes, over bands of 16 rows.
extern "C" __global__ void __launch_bounds__(256)
    sum_bands(const u32* __restrict__ image, uint4* __restrict__ sums, int n) {
  const int x = blockIdx.x * 256 + threadIdx.x;
  u32 even = 0, odd = 0;
#pragma unroll
  for (int r = 0; r < 16; ++r) {
    const u32 w = image[(blockIdx.y * 16 + r) * n + x];
    even += w & 0xFF00FF, odd += __byte_perm(w, 0, 0x4341);
  }
  sums[blockIdx.y * n + x] = make_uint4(even & 0xFFFF, odd & 0xFFFF, even >> 16, odd >> 16);
}
extern "C" __global__ void __launch_bounds__(512) scan_bands(u32* sums, int bands, int width) {
  __shared__ u32 totals[16][32];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  u32* p = sums + warp * 32 * width + blockIdx.x * 32 + lane;
  u32 v[32], total = 0;
#pragma unroll
  for (int i = 0; i < 32; ++i) total += v[i] = warp * 32 + i < bands ? p[i * width] : 0;
  totals[warp][lane] = total;
  __syncthreads();
  total = 0;
#pragma unroll
  for (int i = 0; i < 15; ++i)
    if (i < warp) total += totals[i][lane];
#pragma unroll
  for (int i = 0; i < 32; ++i)
    if (warp * 32 + i < bands) p[i * width] = total, total += v[i];
}
extern "C" __global__ void __launch_bounds__(256)
    integrate(const u32* __restrict__ image, const uint4* __restrict__ sums, uint4* __restrict__ out, int n) {
  __shared__ u32 totals[2][16][8];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, top = blockIdx.x * 16;
  u32 carry = 0;  // of row lane % 16
  for (int x = threadIdx.x, turn = 0; x < n; x += 256, turn ^= 1) {
    u32 w[16], before[16];
#pragma unroll
    for (int r = 0; r < 16; ++r) w[r] = image[(top + r) * n + x];
    uint4 s = sums[blockIdx.x * n + x];
    s.y += s.x, s.z += s.y, s.w += s.z;
    u32 own = s.w;
#pragma unroll
    for (int r = 0; r < 16; ++r) {
      u32 run = own = __dp4a(w[r], 0x01010101u, own);
#pragma unroll
      for (int d = 1; d < 32; d *= 2) {
        const u32 t = __shfl_up_sync(~0u, run, d);
        if (lane >= d) run += t;
      }
      if (lane == 31) totals[turn][r][warp] = run;
      before[r] = run - own;
    }
    __syncthreads();
    u32 start = carry;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const u32 t = totals[turn][lane % 16][i];
      carry += t;
      if (i < warp) start += t;
    }
#pragma unroll
    for (int r = 0; r < 16; ++r) {
      s = make_uint4(__dp4a(w[r], 0x01u, s.x), __dp4a(w[r], 0x0101u, s.y), __dp4a(w[r], 0x010101u, s.z),
                     __dp4a(w[r], 0x01010101u, s.w));
      const u32 b = before[r] + __shfl_sync(~0u, start, r);
      out[(top + r) * n + x] = make_uint4(s.x + b, s.y + b, s.z + b, s.w + b);
    }
  }
}
