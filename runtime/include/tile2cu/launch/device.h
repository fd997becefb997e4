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

}  // namespace detail

// The most shared memory that a block can have; 0 if there is no device.
inline size_t device_shared_bytes() {
  static detail::PerDevice known;
  const int device = detail::current_device();
  return known.get_or_find(device,
                           [&] { return detail::device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device); });
}

inline uint64_t device_multiprocessors() {
  static detail::PerDevice known;
  const int device = detail::current_device();
  return known.get_or_find(device, [&] { return detail::device_attribute(cudaDevAttrMultiProcessorCount, device); });
}

}  // namespace tile2cu::runtime
