// A warp solves one system, and each lane holds a row.
extern "C" __global__ void __launch_bounds__(128) peer(const float* matrices, const float* sides, float* solutions) {
  const int member = blockIdx.x * 4 + threadIdx.x / 32, i = threadIdx.x % 32;
  float a[32], b = sides[member * 32 + i], scale = 0;
#pragma unroll
  for (int j = 0; j < 32; ++j) a[j] = matrices[member * 1024 + j * 32 + i];
#pragma unroll
  for (int j = 0; j < 32; ++j) {
    const float inverse = rsqrtf(__shfl_sync(~0u, a[j], j));
    const float below = i > j ? a[j] * inverse * inverse : 0.0f;
#pragma unroll
    for (int k = j + 1; k < 32; ++k) a[k] -= below * __shfl_sync(~0u, a[k], j);
    b -= below * __shfl_sync(~0u, b, j);
    if (i == j) scale = inverse * inverse;
  }
#pragma unroll
  for (int j = 31; j > 0; --j) {
    const float known = __shfl_sync(~0u, b * scale, j);
    if (i < j) b -= a[j] * known;
  }
  solutions[member * 32 + i] = b * scale;
}
