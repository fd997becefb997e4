#include "pixels.cuh"

__device__ inline float power(float x) {
#ifdef __CUDA_ARCH__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return exp2f(x);
#endif
}
// A block takes 32 x 64 pixels, and a thread 4 of them at a time.
extern "C" __global__ void __launch_bounds__(256)
    bilateral(const u16* __restrict__ image, u16* __restrict__ out, int height, int width, float space, float range) {
  __shared__ __align__(16) float halo[38][72];
  const int top = blockIdx.y * 32, left = blockIdx.x * 64, x = threadIdx.x % 16 * 4;
#pragma unroll
  for (int i = threadIdx.x; i < 11 * 256; i += 256)
    if (i < 38 * 72)
      halo[i / 72][i % 72] =
          half_as_float(image[clamped(top + i / 72 - 3, height) * width + clamped(left + i % 72 - 3, width)], 0);
  __syncthreads();
  for (int y = threadIdx.x / 16; y < 32; y += 16) {
    float c[4], sum[4], total[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) sum[i] = c[i] = halo[y + 3][x + 3 + i], total[i] = 1;
#pragma unroll
    for (int dy = -3; dy <= 3; ++dy) {
      float p[12];
#pragma unroll
      for (int i = 0; i < 12; i += 4) *(float4*)(p + i) = *(float4*)&halo[y + 3 + dy][x + i];
#pragma unroll
      for (int dx = -3; dx <= 3; ++dx)
#pragma unroll
        for (int i = 0; i < 4; ++i)
          if (dy || dx) {
            const float d = p[i + 3 + dx] - c[i], w = power(d * d * range + space * (dy * dy + dx * dx));
            sum[i] += w * p[i + 3 + dx], total[i] += w;
          }
    }
    u32 v[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) v[i] = rounded(__fdividef(sum[i], total[i]));
    *(uint2*)(out + (top + y) * width + left + x) = make_uint2(pack_halves(v[0], v[1]), pack_halves(v[2], v[3]));
  }
}
