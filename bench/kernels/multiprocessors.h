#pragma once

#include <cuda_runtime.h>

// For kernels whose blocks walk the tiles themselves.
inline int multiprocessors() {
  int device = 0, count = 0;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device);
  return count;
}
