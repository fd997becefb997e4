// Starts generated CUDA kernels. Safe from several host threads, on several devices and during graph capture.
#pragma once

#include <cuda_runtime.h>
#include <tile2cu/launch/attributes.h>
#include <tile2cu/launch/default_stream.h>
#include <tile2cu/launch/device.h>
#include <tile2cu/launch/driver.h>
#include <tile2cu/launch/status.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#ifdef TILE2CU_ON_CPU
#include <tile2cu/emulator/launcher.h>
#endif

namespace tile2cu::runtime {
namespace detail {

// The CUDA kernel that a launcher would start, and how.
struct Probe {
  const void* function = nullptr;
  Geometry geometry;
};

// What CUDA knows a kernel by, be it a function or a LazyKernel.
template <class Function>
const void* handle_of(Function* function) {
  if constexpr (std::is_function_v<Function>) {
    return reinterpret_cast<const void*>(function);
  } else {
    return function->handle();
  }
}

inline bool set_shared_bytes(const void* function, size_t bytes) {
#ifndef TILE2CU_ON_CPU
  // The runtime's call clears an earlier error, of which the driver knows nothing.
  if (cudaFunction_t handle = nullptr;
      cudaPeekAtLastError() != cudaSuccess && cudaGetFuncBySymbol(&handle, function) == cudaSuccess) {
    static const auto set = driver_function<decltype(cuFuncSetAttribute)>("cuFuncSetAttribute");
    if (set != nullptr &&
        set(handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, static_cast<int>(bytes)) == CUDA_SUCCESS)
      return true;
  }
#endif
  return succeeds(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(bytes)));
}

template <auto Function>
bool allow_shared_bytes(size_t bytes) {
  static PerDevice allowed;
  if (bytes == 0) return true;
  const int device = current_device();
  if (allowed.get(device) >= bytes) return true;
  if (!set_shared_bytes(detail::handle_of(Function), bytes)) return false;
  allowed.set(device, bytes);
  return true;
}

// A new context, as after cudaDeviceReset, has forgotten the shared memory that was allowed. Asking for the context
// would slow each launch, so the one that fails is repeated, unless that would lose an earlier error.
template <class Start>
cudaError_t start_in_any_context(const void* function, size_t shared_bytes, Start start_launch) {
  constexpr size_t kAlwaysAllowed = size_t{47} * 1024;
  if (shared_bytes <= kAlwaysAllowed) return start_launch();
  if (cudaPeekAtLastError() == cudaSuccess) {
    if (const cudaError_t status = start_launch(); status != cudaErrorInvalidValue) return status;
    cudaGetLastError();
  }
  return set_shared_bytes(function, shared_bytes) ? start_launch() : launch_state().failure;
}

inline namespace TILE2CU_STREAM_KIND {

template <class... Parameters>
cudaError_t start(void (*function)(Parameters...), const LaunchConfig& config,
                  const std::type_identity_t<Parameters>&... arguments) {
#ifdef TILE2CU_ON_CPU
  return emulator::launch(emulator::shape_of(config.get()), function, arguments...);
#else
  const void* pointers[] = {__builtin_addressof(arguments)..., nullptr};
  return cudaLaunchKernelExC(&config.get(), reinterpret_cast<const void*>(function), const_cast<void**>(pointers));
#endif
}

#ifndef TILE2CU_ON_CPU
// Launchers give their arguments the very types of the parameters.
template <class Lazy, class... Arguments>
  requires std::is_class_v<Lazy>
cudaError_t start(Lazy* kernel, const LaunchConfig& config, const Arguments&... arguments) {
  const void* pointers[] = {__builtin_addressof(arguments)..., nullptr};
  return cudaLaunchKernelExC(&config.get(), kernel->handle(), const_cast<void**>(pointers));
}
#endif

}  // namespace TILE2CU_STREAM_KIND

inline unsigned count_resident_blocks(const void* function, const Geometry& geometry, int device) {
  int count = 0;
  if (geometry.cluster == 1) {
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, function, geometry.threads, geometry.shared_bytes);
    return count * device_attribute(cudaDevAttrMultiProcessorCount, device);
  }
  cudaOccupancyMaxActiveClusters(&count, function, &LaunchConfig(geometry, nullptr).get());
  return count * geometry.cluster;
}

}  // namespace detail

inline namespace TILE2CU_STREAM_KIND {

// Failures surface in cudaGetLastError.
template <auto Function, class... Arguments>
void start_kernel(const Geometry& geometry, cudaStream_t stream, const Arguments&... arguments) {
  const void* function = detail::handle_of(Function);
  const detail::LaunchState& state = detail::launch_state();
  if (state.probe != nullptr) {
    if (detail::set_shared_bytes(function, geometry.shared_bytes)) *state.probe = {function, geometry};
    return;
  }
  detail::LaunchConfig config(geometry, stream);
  if (state.request != nullptr && !config.honour(*state.request)) return report_launch_error(cudaErrorInvalidValue);
  const size_t shared_bytes = config.get().dynamicSmemBytes;
  if (!detail::allow_shared_bytes<Function>(shared_bytes)) return;
  detail::succeeds(detail::start_in_any_context(function, shared_bytes,
                                                [&] { return detail::start(Function, config, arguments...); }));
}

}  // namespace TILE2CU_STREAM_KIND

// Packs up to `most` tile blocks into each CUDA block, if the grid is so large that all multiprocessors still get their
// fill. The attributes of a launch are about its own blocks.
inline Geometry with_packed_blocks(Geometry geometry, unsigned most) {
  constexpr uint64_t kBlocksOfMultiprocessor = 64;
  const bool is_large = block_count(geometry.grid) >= device_multiprocessors() * kBlocksOfMultiprocessor;
  // A short row of the grid would leave many warps without a block.
  if (is_large && geometry.grid.x >= 8 * most && detail::launch_state().request == nullptr) geometry.packed = most;
  return geometry;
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
  const unsigned count = detail::count_resident_blocks(detail::handle_of(Function), geometry, device);
  if (count == 0) return cluster;
  known.set(device, question << kCountBits | count);
  return count;
}

}  // namespace tile2cu::runtime
