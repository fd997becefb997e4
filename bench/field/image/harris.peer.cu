#include "pixels.cuh"

// A thread walks down 64 rows of 8 columns, and keeps the last two rows of each stage in registers.
extern "C" __global__ void __launch_bounds__(128)
    harris(const u8* __restrict__ image, u8* __restrict__ corners, int height, int width, float k, float threshold) {
  const int x = (blockIdx.x * 128 + threadIdx.x) * 8, top = blockIdx.y * 64;
  float p[2][14] = {}, t[2][3][10] = {}, most[2][8] = {}, centre[8] = {};
  auto load = [&](int y) {
    const u8* from = image + y * width + x;
    if (y < 0 || y >= height) return make_uint4(0, 0, 0, 0);
    const uint2 middle = *(const uint2*)from;
    return make_uint4(x > 0 ? *(const u32*)(from - 4) : 0, middle.x, middle.y,
                      x + 8 < width ? *(const u32*)(from + 8) : 0);
  };
  uint4 next[2] = {load(top - 3), load(top - 2)};
  for (int y = top - 3; y < top + 67; y += 2)
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const u32 w[4] = {next[r].x, next[r].y, next[r].z, next[r].w};
      next[r] = load(y + r + 2);
      float smooth[14], slope[14], g[3][12], response[10];
#pragma unroll
      for (int i = 0; i < 14; ++i) {
        const float c = byte_as_float(w[(i + 1) / 4], (i + 1) % 4);
        smooth[i] = p[r][i] + 2 * p[1 - r][i] + c, slope[i] = c - p[r][i], p[r][i] = c;
      }
#pragma unroll
      for (int i = 0; i < 12; ++i) {
        const float gx = smooth[i + 2] - smooth[i], gy = slope[i] + 2 * slope[i + 1] + slope[i + 2];
        g[0][i] = gx * gx, g[1][i] = gx * gy, g[2][i] = gy * gy;
      }
#pragma unroll
      for (int i = 0; i < 10; ++i) {
        float s[3];
#pragma unroll
        for (int j = 0; j < 3; ++j) {
          const float row = i % 2 ? g[j][i] + g[j][i + 1] + g[j][i + 2] : g[j][i] + (g[j][i + 1] + g[j][i + 2]);
          s[j] = t[0][j][i] + t[1][j][i] + row, t[r][j][i] = row;
        }
        response[i] = s[0] * s[2] - s[1] * s[1] - k * (s[0] + s[2]) * (s[0] + s[2]);
      }
      u32 marks[2] = {};
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const float row = fmaxf(fmaxf(response[i / 2 * 2 + 1], response[i / 2 * 2 + 2]), response[i % 2 ? i + 2 : i]);
        if (centre[i] >= fmaxf(fmaxf(most[0][i], most[1][i]), fmaxf(row, threshold))) marks[i / 4] |= 1 << i % 4 * 8;
        most[r][i] = row, centre[i] = response[i + 1];
      }
      if (y + r - 3 >= top) *(uint2*)(corners + (y + r - 3) * width + x) = make_uint2(marks[0], marks[1]);
    }
}
