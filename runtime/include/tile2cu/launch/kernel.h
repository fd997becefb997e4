// Starts generated CUDA kernels. Safe from several host threads, on several devices and during graph capture.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#ifdef TILE2CU_ON_CPU
#include <tile2cu/emulator/launcher.h>
#endif

namespace tile2cu::runtime {

struct Geometry {
  dim3 grid;
  int threads = 1;
  size_t shared_bytes = 0;
  int cluster = 1;
  // It calls wait_for_previous_kernel, and so may start early.
  bool is_dependent = false;
};

namespace detail {

// A number remembered for each device; zero until it is set. Threads that race to set it find the same one.
class PerDevice {
 public:
  uint64_t get(int device) const { return device < kDevices ? __atomic_load_n(&values_[device], __ATOMIC_ACQUIRE) : 0; }

  void set(int device, uint64_t value) {
    if (device < kDevices) __atomic_store_n(&values_[device], value, __ATOMIC_RELEASE);
  }

 private:
  static constexpr int kDevices = 64;
  uint64_t values_[kDevices] = {};
};

// While one is active, start_kernel fills it in and starts nothing. See by_address.h.
struct Probe {
  const void* function = nullptr;
  Geometry geometry;
};

inline Probe*& active_probe() {
  static thread_local Probe* probe = nullptr;
  return probe;
}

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

template <auto Function>
bool allow_shared_bytes(size_t bytes) {
  static PerDevice allowed;
  if (bytes == 0) return true;
  const int device = current_device();
  if (allowed.get(device) >= bytes) return true;
  const void* function = reinterpret_cast<const void*>(Function);
  if (cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(bytes)) !=
      cudaSuccess)
    return false;
  allowed.set(device, bytes);
  return true;
}

using LaunchAttributes = cudaLaunchAttribute[2];

// `attributes` must outlive the result.
inline cudaLaunchConfig_t launch_config(const Geometry& geometry, cudaStream_t stream, LaunchAttributes& attributes) {
  unsigned count = 0;
  if (geometry.cluster > 1) {
    attributes[count].id = cudaLaunchAttributeClusterDimension;
    attributes[count++].val.clusterDim = {static_cast<unsigned>(geometry.cluster), 1, 1};
  }
  if (geometry.is_dependent) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  return {geometry.grid, dim3(geometry.threads), geometry.shared_bytes, stream, attributes, count};
}

template <class... Parameters>
void start(void (*function)(Parameters...), const Geometry& geometry, cudaStream_t stream,
           const std::type_identity_t<Parameters>&... arguments) {
#ifdef TILE2CU_ON_CPU
  emulator::launch({geometry.grid, dim3(geometry.threads), geometry.shared_bytes, stream, geometry.cluster}, function,
                   arguments...);
#else
  LaunchAttributes attributes;
  const cudaLaunchConfig_t config = launch_config(geometry, stream, attributes);
  const void* pointers[] = {__builtin_addressof(arguments)..., nullptr};
  cudaLaunchKernelExC(&config, reinterpret_cast<const void*>(function), const_cast<void**>(pointers));
#endif
}

inline unsigned count_resident_blocks(const void* function, const Geometry& geometry, int device) {
  int count = 0;
  if (geometry.cluster == 1) {
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, function, geometry.threads, geometry.shared_bytes);
    return count * device_attribute(cudaDevAttrMultiProcessorCount, device);
  }
  LaunchAttributes attributes;
  const cudaLaunchConfig_t config = launch_config(geometry, nullptr, attributes);
  cudaOccupancyMaxActiveClusters(&count, function, &config);
  return count * geometry.cluster;
}

}  // namespace detail

// The current device's compute capability as in __CUDA_ARCH__; 0 if there is no device.
inline int device_arch() {
  static detail::PerDevice known;
  const int device = detail::current_device();
  if (known.get(device) == 0) {
    const int arch = 100 * detail::device_attribute(cudaDevAttrComputeCapabilityMajor, device) +
                     10 * detail::device_attribute(cudaDevAttrComputeCapabilityMinor, device);
    known.set(device, arch);
    return arch;
  }
  return static_cast<int>(known.get(device));
}

// Failures surface in cudaGetLastError.
template <auto Function, class... Arguments>
void start_kernel(const Geometry& geometry, cudaStream_t stream, const Arguments&... arguments) {
  if (!detail::allow_shared_bytes<Function>(geometry.shared_bytes)) return;
  if (detail::Probe* probe = detail::active_probe()) {
    *probe = {reinterpret_cast<const void*>(Function), geometry};
  } else {
    detail::start(Function, geometry, stream, arguments...);
  }
}

// How many blocks the current device holds at once: a multiple of `cluster`, and never zero, so that a kernel which
// does not fit fails when it is started.
template <auto Function>
unsigned resident_blocks(int threads, size_t shared_bytes, int cluster = 1) {
  static detail::PerDevice known;
  constexpr int kCountBits = 24;
  const uint64_t question = uint64_t{shared_bytes} << 16 | threads << 5 | cluster;
  const int device = detail::current_device();
  if (const uint64_t answer = known.get(device); answer >> kCountBits == question) return answer % (1U << kCountBits);
  if (!detail::allow_shared_bytes<Function>(shared_bytes)) return cluster;
  const Geometry geometry{dim3(cluster), threads, shared_bytes, cluster};
  const unsigned count = detail::count_resident_blocks(reinterpret_cast<const void*>(Function), geometry, device);
  if (count == 0) return cluster;
  known.set(device, question << kCountBits | count);
  return count;
}

}  // namespace tile2cu::runtime
