// How a launch fails: through cudaGetLastError, as any kernel's does. A launch that succeeds leaves that error alone.
#pragma once

#include <cuda_runtime.h>

namespace tile2cu::runtime {
namespace detail {

struct Probe;

// What passes between a call that takes a tile kernel's address and that kernel's launcher. See by_address.h.
struct LaunchState {
  // While it is set, start_kernel fills it in and starts nothing.
  Probe* probe = nullptr;
  // The caller's configuration, if it has attributes.
  const cudaLaunchConfig_t* request = nullptr;
  // The latest; cudaGetLastError cannot tell it from an earlier call's.
  cudaError_t failure = cudaSuccess;
};

inline LaunchState& launch_state() {
  static thread_local LaunchState state;
  return state;
}

// Takes the status of a call that a launch depends on.
inline bool succeeds(cudaError_t status) {
  if (status != cudaSuccess) launch_state().failure = status;
  return status == cudaSuccess;
}

}  // namespace detail

// Makes the next cudaGetLastError fail. CUDA has no call that sets the error, so this makes a call that fails alike.
inline void report_launch_error(cudaError_t error) {
  if (error == cudaPeekAtLastError()) {
    detail::succeeds(error);
  } else if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction) {
    cudaFuncAttributes attributes;
    detail::succeeds(cudaFuncGetAttributes(&attributes, static_cast<const void*>(nullptr)));
  } else {
    detail::succeeds(cudaDeviceGetAttribute(nullptr, cudaDevAttrWarpSize, 0));
  }
}

}  // namespace tile2cu::runtime
