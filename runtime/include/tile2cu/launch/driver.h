// Functions of CUDA's driver, without linking libcuda.
#pragma once

#ifndef TILE2CU_ON_CPU

#include <cuda.h>
#include <cuda_runtime.h>

namespace tile2cu::runtime::detail {

// The toolkit renames this call in a file with per-thread default streams, and the linker keeps only one file's copy of
// its callers.
decltype(cudaGetDriverEntryPointByVersion) find_entry_point __asm__("cudaGetDriverEntryPointByVersion");

// As of CUDA 12.0; null if the driver lacks it.
template <class Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
  cudaDriverEntryPointQueryResult found{};
  const cudaError_t status = find_entry_point(name, &function, 12000, cudaEnableDefault, &found);
  return status == cudaSuccess && found == cudaDriverEntryPointSuccess ? reinterpret_cast<Function*>(function)
                                                                       : nullptr;
}

}  // namespace tile2cu::runtime::detail

#endif
