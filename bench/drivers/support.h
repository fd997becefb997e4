// For programs that drive a kernel of the benchmark under `tile2cu tune`: large inputs, and a check of the result.
#pragma once

#include "../../examples/support.h"

constexpr int kLaunches = 10, kSamples = 4096;

__device__ inline unsigned scrambled(unsigned number) {
  number = (number + 1) * 0x9E3779B9;
  number = (number ^ number >> 15) * 0x85EBCA6B;
  return number ^ number >> 13;
}

template <class T>
__global__ void fill_randomly(T* values, size_t size, unsigned seed) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x)
    values[i] = T(float(scrambled(scrambled(i) + seed) >> 8) * 0x1p-23f - 1);
}

template <class T>
void randomise(T* values, size_t size, unsigned seed) {
  fill_randomly<<<1024, 256>>>(values, size, seed);
}
