// LANES threads share a channel. A block stages 32 steps of 32 channels, and fetches the next 32 meanwhile.
#include <cuda_bf16.h>
using bf16 = __nv_bfloat16;
constexpr int S = 16 / LANES, THREADS = 32 * LANES, EACH = 128 / THREADS;
extern "C" __global__ void __launch_bounds__(THREADS)
    scan(const bf16* __restrict__ u, const bf16* __restrict__ dt, const float* __restrict__ a,
         const bf16* __restrict__ b, const bf16* __restrict__ c, bf16* __restrict__ y, int length, int channels) {
  __shared__ __align__(16) bf16 us[32 * 32], dts[32 * 32], ys[32 * 32];
  __shared__ __align__(16) float bcs[2 * 32 * 16];
  const int own = threadIdx.x / LANES, part = threadIdx.x % LANES * S, row = blockIdx.y * length;
  float rate[S], h[S] = {};
  for (int i = 0; i < S; ++i) rate[i] = a[(blockIdx.x * 32 + own) * 16 + part + i] * 1.442695041f;
  uint4 next[EACH][3];
  auto place = [&](int first, int e) { return (row + first + e / 4) * channels + blockIdx.x * 32 + e % 4 * 8; };
  auto fetch = [&](int first) {
#pragma unroll
    for (int i = 0; i < EACH; ++i) {
      const int e = i * THREADS + threadIdx.x;
      next[i][0] = *(const uint4*)(u + place(first, e));
      next[i][1] = *(const uint4*)(dt + place(first, e));
      next[i][2] = *(const uint4*)((e < 64 ? b : c) + (row + first) * 16 + e % 64 * 8);
    }
  };
  fetch(0);
  for (int first = 0; first < length; first += 32) {
#pragma unroll
    for (int i = 0; i < EACH; ++i) {
      const int e = i * THREADS + threadIdx.x;
      const uint4 w = next[i][2];
      ((uint4*)us)[e] = next[i][0], ((uint4*)dts)[e] = next[i][1];
      ((uint4*)bcs)[2 * e] = make_uint4(w.x << 16, w.x & 0xffff0000, w.y << 16, w.y & 0xffff0000);
      ((uint4*)bcs)[2 * e + 1] = make_uint4(w.z << 16, w.z & 0xffff0000, w.w << 16, w.w & 0xffff0000);
    }
    __syncthreads();
    if (first + 32 < length) fetch(first + 32);
#pragma unroll 8
    for (int t = 0; t < 32; ++t) {
      const float step = __bfloat162float(dts[t * 32 + own]), input = step * __bfloat162float(us[t * 32 + own]);
      float sum = 0;
#pragma unroll
      for (int i = 0; i < S; i += 4) {
        const float4 bs = *(float4*)(bcs + t * 16 + part + i), cs = *(float4*)(bcs + 512 + t * 16 + part + i);
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          float decay;
          asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(decay) : "f"(step * rate[i + j]));
          h[i + j] = decay * h[i + j] + input * (&bs.x)[j];
          sum += h[i + j] * (&cs.x)[j];
        }
      }
      for (int o = 1; o < LANES; o *= 2) sum += __shfl_xor_sync(~0u, sum, o);
      if (part == 0) ys[t * 32 + own] = __float2bfloat16(sum);
    }
    __syncthreads();
    for (int e = threadIdx.x; e < 128; e += THREADS) *(uint4*)(y + place(first, e)) = ((uint4*)ys)[e];
  }
}
