// Kernels of both kinds, started and inspected through their addresses; and `__shared__` in its several forms.
#include "expect.h"

__tile_global__ void shifted(int* out, short value) { *out = value + 100; }

template <int N>
__tile_global__ void scaled(int* out, short value) {
  *out = value * N;
}

extern __shared__ int everyones[];

template <class T>
__global__ void summed(int* out, short value) {
  __shared__ alignas(16) T parts[2], extra;
  static __shared__ int one;
  extern __shared__ int dynamic[];
  parts[threadIdx.x] = value;
  if (threadIdx.x == 1) extra = 10, one = 1, dynamic[0] = 200;
  __syncthreads();
  if (threadIdx.x == 0) *out = parts[0] + parts[1] + extra + one + everyones[0];
}

template <auto Kernel>
void launch_constant(int* out, int threads) {
  Kernel<<<1, threads, sizeof(int)>>>(out, 5);
}

int main() {
  int* out = new_cell();
  void (*const kernels[])(int*, short) = {shifted, summed<int>};
  kernels[0]<<<1>>>(out, 1);
  expect_cell("pointer to a tile kernel", out, 101);
  (*kernels[1])<<<1, 2, sizeof(int)>>>(out, 1);
  expect_cell("pointer to an ordinary kernel", out, 213);
  launch_constant<scaled<2>>(out, 1);
  expect_cell("tile kernel as a template argument", out, 10);
  launch_constant<summed<float>>(out, 2);
  expect_cell("ordinary kernel as a template argument", out, 221);

  short value = 3;
  void* arguments[] = {&out, &value};
  expect("untyped", cudaLaunchKernel((const void*)shifted, dim3(1), dim3(1), arguments, 0, nullptr), cudaSuccess);
  expect_cell("untyped", out, 103);
  expect("typed", cudaLaunchKernel(scaled<7>, 1, 1, arguments), cudaSuccess);
  expect_cell("typed", out, 21);
  expect("untyped ordinary", cudaLaunchKernel((void*)summed<int>, 1, 2, arguments, sizeof(int)), cudaSuccess);
  expect_cell("untyped ordinary", out, 217);

  cudaLaunchConfig_t config = {};
  config.gridDim = config.blockDim = dim3(1);
  expect("extensible", cudaLaunchKernelEx(&config, shifted, out, 4), cudaSuccess);
  expect_cell("extensible", out, 104);
  config.blockDim = dim3(32);
  expect("a block of 32 fails", cudaLaunchKernelEx(&config, shifted, out, 5) != cudaSuccess, true);
  expect("and leaves its error", cudaGetLastError() != cudaSuccess, true);

  cudaFuncAttributes attributes = {};
  expect("attributes", cudaFuncGetAttributes(&attributes, shifted), cudaSuccess);
  expect("attributes of a real kernel", attributes.maxThreadsPerBlock > 0, true);
  int blocks = 0;
  expect("occupancy", cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, shifted, 1, 0), cudaSuccess);
  expect("occupancy of a real kernel", blocks > 0, true);
  expect_cell("questions start nothing", out, 104);
  cudaFree(out);
  return finish();
}
