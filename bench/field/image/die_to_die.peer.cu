#include "pixels.cuh"

__device__ inline float cubic(float t) {
  t = fabsf(t);
  return t < 1 ? (1.5f * t - 2.5f) * t * t + 1 : ((-0.5f * t + 2.5f) * t - 4) * t + 2;
}
// A thread takes 8 columns of 32 rows. Its first source pixel is O past an aligned vector.
template <int O>
__device__ inline u32 strip(const uint4* __restrict__ from, int pitch, const uint4* __restrict__ good,
                            uint2* __restrict__ mask, int n, float fy, float fx, float threshold) {
  float wx[4], wy[4], h[4][8];
#pragma unroll
  for (int i = 0; i < 4; ++i) wx[i] = cubic(fx + 1 - i), wy[i] = cubic(fy + 1 - i);
  auto filter = [&](float* row) {
    u32 w[12];
#pragma unroll
    for (int i = 0; i < (O + 18) / 8; ++i) *(uint4*)(w + 4 * i) = from[i];
    from += pitch;
    float p[11];
#pragma unroll
    for (int i = 0; i < 11; ++i) p[i] = half_as_float(w[(O + i) / 2], (O + i) % 2);
#pragma unroll
    for (int i = 0; i < 8; ++i) row[i] = wx[0] * p[i] + wx[1] * p[i + 1] + wx[2] * p[i + 2] + wx[3] * p[i + 3];
  };
  filter(h[0]), filter(h[1]), filter(h[2]);
  u32 count = 0;
  for (int step = 0; step < 8; ++step)
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      u32 g[4], m[2] = {};
      *(uint4*)g = *good;
      filter(h[(r + 3) % 4]);
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        float d = -half_as_float(g[i / 2], i % 2);
#pragma unroll
        for (int k = 0; k < 4; ++k) d += wy[k] * h[(r + k) % 4][i];
        if (fabsf(d) > threshold) m[i / 4] |= 1 << i % 4 * 8;
      }
      *mask = make_uint2(m[0], m[1]);
      count += __popc(m[0] + 2 * m[1]);
      good += n, mask += n;
    }
  return count;
}
extern "C" __global__ void __launch_bounds__(128)
    compare(const u16* __restrict__ swath, int pitch, const uint4* __restrict__ good, int width, float top, float left,
            float threshold, uint2* __restrict__ mask, u32* count) {
  const int x = blockIdx.x * 128 + threadIdx.x, y = blockIdx.y * 32, n = width / 8, row = floorf(top),
            column = floorf(left);
  const uint4* from = (const uint4*)(swath + (y + row - 1) * pitch) + x + (column - 1) / 8;
  u32 found = 0;
#define CASE(O)                                                                                                    \
  case O:                                                                                                          \
    found = strip<O>(from, pitch / 8, good + y * n + x, mask + y * n + x, n, top - row, left - column, threshold); \
    break;
  switch ((column - 1) % 8) { CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) }
  found = __reduce_add_sync(~0u, found);
  if (threadIdx.x % 32 == 0 && found) atomicAdd(count, found);
}
