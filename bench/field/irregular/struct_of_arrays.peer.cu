// A thread reads four particles as seven vectors, and writes a vector to each field.
extern "C" __global__ void peer(const float4* __restrict__ particles, float4* __restrict__ fields, int n) {
  __shared__ float4 staged[7 * 128];
  for (int i = 0; i < 7; ++i) staged[i * 128 + threadIdx.x] = particles[(blockIdx.x * 7 + i) * 128 + threadIdx.x];
  __syncthreads();
  float v[28];
#pragma unroll
  for (int i = 0; i < 7; ++i) {
    const float4 part = staged[threadIdx.x * 7 + i];
    v[4 * i] = part.x, v[4 * i + 1] = part.y, v[4 * i + 2] = part.z, v[4 * i + 3] = part.w;
  }
#pragma unroll
  for (int i = 0; i < 7; ++i)
    fields[i * (n / 4) + blockIdx.x * 128 + threadIdx.x] = make_float4(v[i], v[7 + i], v[14 + i], v[21 + i]);
}
