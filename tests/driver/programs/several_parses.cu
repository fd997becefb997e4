// Needs more than one parse: the host and the device see different code, and tile code calls a kernel.
#include "expect.h"

template <int N>
__tile_global__ void put_number(int* out) {
  *out = N;
}

__tile_global__ void put_architecture(int* out) {
#if __CUDA_ARCH__ >= 900
  *out = 90;
#else
  *out = 80;
#endif
}

__tile__ void put_seven(int* out) { put_number<7>(out); }

__tile_global__ void outer(int* out) {
  put_seven(out);
  *out += 1;
}

__tile__ int counter;

__tile_global__ void count(int* out) { *out = counter += 2; }

#ifdef __CUDA_ARCH__
constexpr int kSide = 1;
#else
constexpr int kSide = 2;
#endif

int main() {
  int* out = new_cell();
#ifndef __CUDA_ARCH__
  put_number<3><<<1>>>(out);
  expect_cell("launched in host-only code", out, 3);
#endif
  put_number<kSide><<<1>>>(out);
  expect_cell("instantiated with the host's constant", out, 2);
  outer<<<1>>>(out);
  expect_cell("called from tile code", out, 8);

  int major = 0;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
  put_architecture<<<1>>>(out);
  expect_cell("the device's branch", out, 10 * major);

  const int start = 40;
  expect("symbol", cudaMemcpyToSymbol(counter, &start, sizeof(start)), cudaSuccess);
  count<<<1>>>(out);
  expect_cell("a tile variable", out, 42);
  cudaFree(out);
  return finish();
}
