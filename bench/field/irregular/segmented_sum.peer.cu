// A warp for each segment.
extern "C" __global__ void peer(const float* __restrict__ x, const int* __restrict__ offsets, float* sums) {
  const int segment = (blockIdx.x * blockDim.x + threadIdx.x) / 32, end = offsets[segment + 1];
  float sum = 0;
  for (int at = offsets[segment] + threadIdx.x % 32; at < end; at += 512) {
    float v[16];
#pragma unroll
    for (int i = 0; i < 16; ++i) v[i] = at + 32 * i < end ? x[at + 32 * i] : 0;
#pragma unroll
    for (int i = 0; i < 16; ++i) sum += v[i];
  }
  for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
  if (threadIdx.x % 32 == 0) sums[segment] = sum;
}
