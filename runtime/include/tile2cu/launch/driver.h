// Functions of CUDA's driver, without linking libcuda.
#pragma once

#ifndef TILE2CU_ON_CPU

#include <cuda.h>
#include <cuda_runtime.h>

namespace tile2cu::runtime::detail {

// As of CUDA 12.0; null if the driver lacks it.
template <class Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
  cudaDriverEntryPointQueryResult found{};
  const cudaError_t status = cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, &found);
  return status == cudaSuccess && found == cudaDriverEntryPointSuccess ? reinterpret_cast<Function*>(function)
                                                                       : nullptr;
}

}  // namespace tile2cu::runtime::detail

#endif
