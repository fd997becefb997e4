// What a launcher asks about the current device before it picks a variant.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

namespace tile2cu::runtime {
namespace detail {

// A number remembered for each device; zero until it is set. Threads that race to set it find the same one.
class PerDevice {
 public:
  uint64_t get(int device) const { return device < kDevices ? __atomic_load_n(&values_[device], __ATOMIC_ACQUIRE) : 0; }

  void set(int device, uint64_t value) {
    if (device < kDevices) __atomic_store_n(&values_[device], value, __ATOMIC_RELEASE);
  }

  template <class Find>
  uint64_t get_or_find(int device, Find find) {
    uint64_t value = get(device);
    if (value == 0) set(device, value = find());
    return value;
  }

 private:
  static constexpr int kDevices = 64;
  uint64_t values_[kDevices] = {};
};

inline int current_device() {
  int device = 0;
  cudaGetDevice(&device);
  return device;
}

inline int device_attribute(cudaDeviceAttr attribute, int device) {
  int value = 0;
  cudaDeviceGetAttribute(&value, attribute, device);
  return value;
}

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

// The most shared memory that a block can have; 0 if there is no device.
inline size_t device_shared_bytes() {
  static detail::PerDevice known;
  const int device = detail::current_device();
  return known.get_or_find(device,
                           [&] { return detail::device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device); });
}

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
