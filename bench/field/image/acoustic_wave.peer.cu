// A thread marches along z with four neighbours in x. The other taps come through L1.
extern "C" __global__ void __launch_bounds__(256, 2)
    peer(const float4* __restrict__ now, const float4* __restrict__ before, const float4* __restrict__ speed,
         float4* __restrict__ next, int nz, int ny, int nx, int depth) {
  const float w[] = {-205.0f / 72, 8.0f / 5, -1.0f / 5, 8.0f / 315, -1.0f / 560};
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const int first = blockIdx.z * depth, plane = ny * nx;
  const float4 zero = {0, 0, 0, 0};
  int at = first * plane + y * nx + x;
  float4 q[9];
#pragma unroll
  for (int i = 1; i < 9; ++i) q[i] = unsigned(first + i - 5) < nz ? now[at + (i - 5) * plane] : zero;
  for (int z = first; z < first + depth; ++z, at += plane) {
#pragma unroll
    for (int i = 0; i < 8; ++i) q[i] = q[i + 1];
    q[8] = z + 4 < nz ? now[at + 4 * plane] : zero;
    const float4 b = __ldcs(before + at), s = __ldcs(speed + at);
    const float4 left = x > 0 ? now[at - 1] : zero, c = q[4], right = x + 1 < nx ? now[at + 1] : zero;
    const float row[] = {left.x, left.y, left.z, left.w, c.x, c.y, c.z, c.w, right.x, right.y, right.z, right.w};
    float4 l = {3 * w[0] * c.x, 3 * w[0] * c.y, 3 * w[0] * c.z, 3 * w[0] * c.w};
#pragma unroll
    for (int r = 1; r <= 4; ++r) {
      const float4 up = y >= r ? now[at - r * nx] : zero, down = y + r < ny ? now[at + r * nx] : zero;
      l.x += w[r] * (up.x + down.x + row[4 - r] + row[4 + r] + q[4 - r].x + q[4 + r].x);
      l.y += w[r] * (up.y + down.y + row[5 - r] + row[5 + r] + q[4 - r].y + q[4 + r].y);
      l.z += w[r] * (up.z + down.z + row[6 - r] + row[6 + r] + q[4 - r].z + q[4 + r].z);
      l.w += w[r] * (up.w + down.w + row[7 - r] + row[7 + r] + q[4 - r].w + q[4 + r].w);
    }
    __stcs(next + at, make_float4(2 * c.x - b.x + s.x * l.x, 2 * c.y - b.y + s.y * l.y, 2 * c.z - b.z + s.z * l.z,
                                  2 * c.w - b.w + s.w * l.w));
  }
}
