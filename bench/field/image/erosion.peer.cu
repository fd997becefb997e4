#include "pixels.cuh"

// A warp takes 16 rows of 240 pixels, and a lane 8 columns. Pixels are compared as the high bytes of 16-bit halves.
extern "C" __global__ void __launch_bounds__(128)
    erode(const u8* __restrict__ image, u8* __restrict__ out, int height, int width) {
  const int lane = threadIdx.x % 32, x = blockIdx.x * 240 + lane * 8 - 8, y = (blockIdx.y * 4 + threadIdx.x / 32) * 16;
  const bool inside = x >= 0 && x < width;
  u32 w[30][2], v[16][4];
#pragma unroll
  for (int r = 0; r < 30; ++r) {
    const uint2 t = inside ? *(const uint2*)(image + clamped(y + r - 7, height) * width + x) : make_uint2(~0u, ~0u);
    w[r][0] = t.x, w[r][1] = t.y;
  }
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    auto at = [&](int r) { return k % 2 ? w[r][k / 2] : w[r][k / 2] << 8; };
    u32 run = v[14][k] = at(14);
#pragma unroll
    for (int r = 13; r >= 0; --r) v[r][k] = run = __vminu2(run, at(r));
    run = at(15);
#pragma unroll
    for (int r = 1; r < 15; ++r) v[r][k] = __vminu2(v[r][k], run), run = __vminu2(run, at(r + 15));
    v[15][k] = run;
  }
#pragma unroll
  for (int r = 0; r < 16; r += 2) {
    u32 p[8], before[8], after[8], o[8];
#pragma unroll
    for (int i = 0; i < 8; ++i)
      p[i] = __byte_perm(v[r][i / 4 * 2 + i % 2], v[r + 1][i / 4 * 2 + i % 2], i & 2 ? 0x7632 : 0x5410);
    before[0] = p[0], after[7] = p[7];
#pragma unroll
    for (int i = 1; i < 8; ++i)
      before[i] = __vminu2(before[i - 1], p[i]), after[7 - i] = __vminu2(after[8 - i], p[7 - i]);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      o[i] = before[7];
      if (i < 7) o[i] = __vminu2(o[i], __shfl_up_sync(~0u, after[i + 1], 1));
      if (i > 0) o[i] = __vminu2(o[i], __shfl_down_sync(~0u, before[i - 1], 1));
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) p[i] = __byte_perm(o[2 * i], o[2 * i + 1], 0x7351);
    if (inside && lane > 0 && lane < 31)
#pragma unroll
      for (int k = 0; k < 2; ++k)
        *(uint2*)(out + (y + r + k) * width + x) =
            make_uint2(__byte_perm(p[0], p[1], k ? 0x7632 : 0x5410), __byte_perm(p[2], p[3], k ? 0x7632 : 0x5410));
  }
}
