// A warp takes TILES x 16 rows and every WARPS-th group. The sum over k has any order, so a thread's 16 bytes are its
// fragments.
#include <cuda_bf16.h>
__device__ unsigned pair(unsigned word, int j) {  // weights j and j + 4
  unsigned bits = ((word >> 4 * j) & 0x000f000f) | 0x43004300, result;
  asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(bits), "r"(0x3f803f80), "r"(0xc308c308));
  return result;
}
extern "C" __global__ void __launch_bounds__(32 * WARPS, BLOCKS)
    matmul(const uint4* __restrict__ x, const uint4* __restrict__ w, const __nv_bfloat16* __restrict__ scales,
           __nv_bfloat16* out, int n, int k) {
  const int warp = threadIdx.x / 32, g = threadIdx.x % 32 / 4, t = threadIdx.x % 4, first = blockIdx.x * 16 * TILES;
  float acc[TILES][2][4] = {};
  for (int group = warp; group < k / 128; group += WARPS) {
    uint4 words[TILES][2];
    float scale[TILES][2];
    unsigned b[2][4][4];
#pragma unroll
    for (int i = 0; i < 2 * TILES; ++i) {
      words[i / 2][i % 2] = __ldcs(w + (first + 8 * i + g) * (k / 32) + group * 4 + t);
      scale[i / 2][i % 2] = __bfloat162float(scales[group * n + first + 8 * i + g]);
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const uint4 e = x[(i / 4 * 8 + g) * (k / 8) + group * 16 + t * 4 + i % 4];
      unsigned* to = b[i / 4][i % 4];
      to[0] = __byte_perm(e.x, e.z, 0x5410), to[1] = __byte_perm(e.x, e.z, 0x7632);
      to[2] = __byte_perm(e.y, e.w, 0x5410), to[3] = __byte_perm(e.y, e.w, 0x7632);
    }
#pragma unroll
    for (int i = 0; i < TILES; ++i) {
      float sum[2][4] = {};
#pragma unroll
      for (int s = 0; s < 8; ++s) {
        const unsigned top = (&words[i][0].x)[s / 2], bottom = (&words[i][1].x)[s / 2];
        const int j = s % 2 * 2;
        const unsigned a0 = pair(top, j), a1 = pair(bottom, j), a2 = pair(top, j + 1), a3 = pair(bottom, j + 1);
#pragma unroll
        for (int h = 0; h < 2; ++h)
          asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
              "{%0,%1,%2,%3};"
              : "+f"(sum[h][0]), "+f"(sum[h][1]), "+f"(sum[h][2]), "+f"(sum[h][3])
              : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b[h][s / 2][j]), "r"(b[h][s / 2][j + 1]));
      }
#pragma unroll
      for (int e = 0; e < 8; ++e) acc[i][e / 4][e % 4] += sum[e / 4][e % 4] * scale[i][e % 4 / 2];
    }
  }
  __shared__ float sums[WARPS][16][16 * TILES + 4];
#pragma unroll
  for (int e = 0; e < 8 * TILES; ++e)
    sums[warp][e / 4 % 2 * 8 + 2 * t + e % 2][e / 8 * 16 + e % 4 / 2 * 8 + g] = acc[e / 8][e / 4 % 2][e % 4];
  __syncthreads();
  for (int e = threadIdx.x; e < 256 * TILES; e += 32 * WARPS) {
    float total = 0;
    for (int i = 0; i < WARPS; ++i) total += sums[i][e / (16 * TILES)][e % (16 * TILES)];
    out[e / (16 * TILES) * n + first + e % (16 * TILES)] = __float2bfloat16(total);
  }
}
