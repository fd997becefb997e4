// Which of a file's compilations the driver has loaded, for a launcher with several targets.
#pragma once

#include <tile2cu/launch/device.h>

namespace tile2cu::runtime {
namespace detail {

#ifndef TILE2CU_ON_CPU

// The driver tells a kernel's virtual architecture but not its suffix, so the launch bounds tell that.
#if defined(__CUDA_ARCH_FEAT_SM90_ALL) || defined(__CUDA_ARCH_FAMILY_SPECIFIC__)
#define TILE2CU_MARKER_THREADS 64
#else
#define TILE2CU_MARKER_THREADS 32
#endif

// Only asked about, never started. Each file has its own, in the same images as its other kernels.
template <class Unused>
static __global__ __launch_bounds__(TILE2CU_MARKER_THREADS) void image_marker() {
  __trap();
}

#undef TILE2CU_MARKER_THREADS

#endif

}  // namespace detail

// One of the compilations of a file, be it a cubin or PTX.
struct LoadedImage {
  // Its __CUDA_ARCH__, which may be lower than the device's; 0 if the file has no image for the device.
  int arch;
  // It was compiled for an architecture that ends in `a` or `f`.
  bool has_suffix;
  bool is_sm_90a = has_suffix && arch == 900;
};

// The image of this file that the driver has chosen for the current device.
template <class Unused = void>
static LoadedImage loaded_image() {
  static detail::PerDevice known;
  const uint64_t packed = known.get_or_find(detail::current_device(), [] {
    cudaFuncAttributes attributes{};
#ifdef TILE2CU_ON_CPU
    // Every body is compiled here.
    cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(detail::current_device));
    const bool has_suffix = attributes.ptxVersion >= 90;
#else
    if (cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(detail::image_marker<Unused>)) != cudaSuccess)
      return 0;
    const bool has_suffix = attributes.maxThreadsPerBlock > 32;
#endif
    return attributes.ptxVersion * 2 + (has_suffix ? 1 : 0);
  });
  return {static_cast<int>(packed / 2 * 10), packed % 2 != 0};
}

}  // namespace tile2cu::runtime
