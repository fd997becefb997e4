#include "pixels.cuh"

__device__ inline int root(const volatile int* labels, int at) {
  for (int parent = labels[at]; parent != at; parent = labels[at]) at = parent;
  return at;
}
__device__ inline void unite(int* labels, int a, int b) {
  while ((a = root(labels, a)) != (b = root(labels, b))) {
    const int high = max(a, b);
    b = min(a, b);
    a = atomicMin(labels + high, b);
  }
}
__device__ inline u32 nibble(u32 w) { return (w & 0x01010101) * 0x10204080 >> 28; }
// A block labels 32 x 128 pixels in shared memory. A thread joins the runs of 32 pixels, which it holds as bits.
extern "C" __global__ void __launch_bounds__(128)
    label_tiles(const u8* __restrict__ mask, int* __restrict__ labels, int width) {
  __shared__ int parents[4096];
  __shared__ u32 bits[128];
  const int t = threadIdx.x, origin = blockIdx.y * 32 * width + blockIdx.x * 128;
  u32 own = 0;
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const uint4 v = ((const uint4*)(mask + origin + t / 4 * width))[t % 4 * 2 + i];
    own |= (nibble(v.x) | nibble(v.y) << 4 | nibble(v.z) << 8 | nibble(v.w) << 12) << 16 * i;
  }
  bits[t] = own;
  auto start = [](u32 word, int bit) { return 32 - __clz(~word & ((1u << bit) - 1)); };
  for (u32 m = own & ~(own << 1); m; m &= m - 1) parents[32 * t + __ffs(m) - 1] = 32 * t + __ffs(m) - 1;
  __syncthreads();
  const u32 above = t >= 4 ? bits[t - 4] : 0, both = own & above;
  for (u32 m = both & ~(both << 1); m; m &= m - 1)
    unite(parents, 32 * t + start(own, __ffs(m) - 1), 32 * (t - 4) + start(above, __ffs(m) - 1));
  if (t % 4 && own & bits[t - 1] >> 31) unite(parents, 32 * t, 32 * (t - 1) + start(bits[t - 1], 31));
  __syncthreads();
  for (u32 m = own & ~(own << 1); m; m &= m - 1)
    ((volatile int*)parents)[32 * t + __ffs(m) - 1] = root(parents, 32 * t + __ffs(m) - 1);
  __syncthreads();
#pragma unroll
  for (int at = 4 * t; at < 4096; at += 512) {
    const u32 word = bits[at / 32];
    int v[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      v[i] = -1;
      if (word >> at % 32 + i & 1) {
        const int r = parents[at / 32 * 32 + start(word, at % 32 + i)];
        v[i] = origin + r / 128 * width + r % 128;
      }
    }
    *(int4*)(labels + origin + at / 128 * width + at % 128) = make_int4(v[0], v[1], v[2], v[3]);
  }
}
extern "C" __global__ void __launch_bounds__(160) join_tiles(const u8* __restrict__ mask, int* labels, int width) {
  const int t = threadIdx.x, origin = blockIdx.y * 32 * width + blockIdx.x * 128;
  const int at = origin + (t < 128 ? t : (t - 128) * width), back = t < 128 ? width : 1, side = t < 128 ? 1 : width;
  if ((t < 128 ? blockIdx.y : blockIdx.x) == 0 || !mask[at] || !mask[at - back]) return;
  if (t % 128 == 0 || !mask[at - side] || !mask[at - side - back]) unite(labels, at, at - back);
}
extern "C" __global__ void __launch_bounds__(256) flatten(const u32* __restrict__ mask, int* labels) {
  const int at = blockIdx.x * 256 + threadIdx.x;
  const u32 w = mask[at];
  int last = -1, found = -1;
  if (w)
#pragma unroll
    for (int i = 0; i < 4; ++i)
      if (w >> 8 * i & 1) {
        const int parent = ((volatile int*)labels)[4 * at + i];
        if (parent != last) found = root(labels, last = parent);
        if (found != parent) ((volatile int*)labels)[4 * at + i] = found;
      }
}
