#include <cuda_fp16.h>

#include "pixels.cuh"

// A warp takes 4 x 7 pixels of 64 channels, and a lane two channels, whose weights it keeps in registers.
extern "C" __global__ void __launch_bounds__(128)
    depthwise(const __half2* __restrict__ images, const __half2* __restrict__ filters, __half2* __restrict__ out,
              int height, int width) {
  constexpr int kPairs = 64;
  const int c = threadIdx.x % 64, left = (blockIdx.x * 2 + threadIdx.x / 64) * 7, top = blockIdx.y * 4;
  const int first = ((blockIdx.z * height + top) * width + left) * kPairs + c;
  float2 w[7][7], sum[4][7] = {};
#pragma unroll
  for (int i = 0; i < 49; ++i) w[i / 7][i % 7] = __half22float2(filters[i * kPairs + c]);
#pragma unroll
  for (int r = -3; r < 7; ++r)
#pragma unroll
    for (int i = -3; i < 10; ++i) {
      const bool inside = u32(top + r) < height && u32(left + i) < width;
      const __half2* row = images + (first + r * width * kPairs);
      const float2 p = __half22float2(inside ? row[i * kPairs] : __floats2half2_rn(0, 0));
#pragma unroll
      for (int y = 0; y < 4; ++y)
#pragma unroll
        for (int x = 0; x < 7; ++x)
          if (abs(r - y) <= 3 && abs(i - x) <= 3)
            sum[y][x].x += w[r - y + 3][i - x + 3].x * p.x, sum[y][x].y += w[r - y + 3][i - x + 3].y * p.y;
    }
#pragma unroll
  for (int y = 0; y < 4; ++y)
#pragma unroll
    for (int x = 0; x < 7; ++x) out[first + (y * width + x) * kPairs] = __floats2half2_rn(sum[y][x].x, sum[y][x].y);
}
