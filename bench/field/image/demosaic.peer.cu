#include "pixels.cuh"

// A thread takes 8 columns of 8 rows. A word holds two pixels of one colour, as 16-bit halves.
extern "C" __global__ void __launch_bounds__(128)
    demosaic(const u8* __restrict__ mosaic, u8* __restrict__ out, int height, int width) {
  __shared__ __align__(16) uint2 rows[4][2][96];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, x = blockIdx.x * 256 + lane * 8,
            top = (blockIdx.y * 4 + warp) * 8;
  u32 p[12][10];  // p[r][j] holds columns x + j - 2 and x + j
#pragma unroll
  for (int r = 0; r < 12; ++r) {
    const u8* from = mosaic + mirrored(top + r - 2, height) * width + x;
    const uint2 t = *(const uint2*)from;
    const u32 left = x > 0 ? *(const u32*)(from - 4) : __byte_perm(t.x, 0, 0x1200);
    const u32 right = x + 8 < width ? *(const u32*)(from + 8) : __byte_perm(t.y, 0, 0x0012);
    const u32 w[5] = {__byte_perm(left, t.x, 0x5432), t.x, __byte_perm(t.x, t.y, 0x5432), t.y,
                      __byte_perm(t.y, right, 0x5432)};
#pragma unroll
    for (int j = 0; j < 10; ++j) p[r][j] = __byte_perm(w[j / 2], 0, j % 2 ? 0x4341 : 0x4240);
  }
  // Sums carry a bias of 4096, which keeps the halves apart. The result is in each half's high byte.
  auto finish = [](u32 sum) {
    return (__vminu2(__vmaxu2(sum + 0x10081008, 0x10001000), 0x1FFF1FFF) - 0x10001000) << 4;
  };
#pragma unroll
  for (int r = 0; r < 8; ++r) {
    u32 words[6];
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      u32 v[6];
#pragma unroll
      for (int sx = 0; sx < 2; ++sx) {
        auto at = [&](int dy, int dx) { return p[r + 2 + dy][4 * k + 2 + sx + dx]; };
        const u32 c = at(0, 0), h1 = at(0, -1) + at(0, 1), v1 = at(-1, 0) + at(1, 0), h2 = at(0, -2) + at(0, 2),
                  v2 = at(-2, 0) + at(2, 0);
        const u32 corners = at(-1, -1) + at(1, -1) + (at(-1, 1) + at(1, 1));
        u32* rgb = v + 3 * sx;
        if (sx == r % 2) {
          rgb[2 * sx] = c << 8, rgb[1] = finish(8 * c + 4 * (h1 + v1) - 2 * (h2 + v2)),
                  rgb[2 - 2 * sx] = finish(12 * c + 4 * corners - 3 * (h2 + v2));
        } else {
          rgb[1] = c << 8, rgb[2 - 2 * sx] = finish(10 * c + 8 * h1 - 2 * (corners + h2) + v2),
          rgb[2 * sx] = finish(10 * c + 8 * v1 - 2 * (corners + v2) + h2);
        }
      }
      const u32 a = __byte_perm(v[0], v[1], 0x7351), b = __byte_perm(v[2], v[3], 0x7351),
                c = __byte_perm(v[4], v[5], 0x7351);
      words[3 * k] = __byte_perm(a, b, 0x5410), words[3 * k + 1] = __byte_perm(c, a, 0x7610),
                words[3 * k + 2] = __byte_perm(b, c, 0x7632);
    }
#pragma unroll
    for (int i = 0; i < 3; ++i) rows[warp][r % 2][3 * lane + i] = make_uint2(words[2 * i], words[2 * i + 1]);
    if (r % 2 == 0) continue;
    __syncwarp();
#pragma unroll
    for (int i = lane; i < 96; i += 32)
      ((uint4*)(out + ((top + r - 1 + i / 48) * width + blockIdx.x * 256) * 3))[i % 48] = ((uint4*)rows[warp])[i];
    __syncwarp();
  }
}
