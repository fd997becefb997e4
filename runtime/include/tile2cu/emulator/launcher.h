// What the driver rewrites `<<<>>>` and `__shared__` to when a program runs on the CPU.
#pragma once

#include <tile2cu/emulator/calls.h>

#include <utility>

namespace tile2cu::emulator {

// Each emulated thread calls `function` with its own copy of the arguments.
template <class Function, class... Arguments>
cudaError_t launch(const LaunchShape& shape, Function function, const Arguments&... arguments) {
  const auto call = [function, arguments...] { function(arguments...); };
  using Call = std::remove_const_t<decltype(call)>;
  return launch_closure(
      shape, {new Call(call), sizeof(Call), [](const void* object) { (*static_cast<const Call*>(object))(); },
              [](void* object) { delete static_cast<Call*>(object); }});
}

template <class Function>
auto launcher(Function function, dim3 grid, dim3 block = 1, size_t shared_bytes = 0, cudaStream_t stream = nullptr) {
  return [=](auto... arguments) { emulator::launch({grid, block, shared_bytes, stream}, function, arguments...); };
}

// With the kernel's type known, the arguments are converted before they are copied, as nvcc's launches do.
template <class... Parameters>
auto launcher(void (*kernel)(Parameters...), dim3 grid, dim3 block = 1, size_t shared_bytes = 0,
              cudaStream_t stream = nullptr) {
  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  return [=](Parameters... arguments) { emulator::launch({grid, block, shared_bytes, stream}, kernel, arguments...); };
}

inline LaunchShape shape_of(const cudaLaunchConfig_t& config) {
  return {config.gridDim, config.blockDim, config.dynamicSmemBytes, config.stream, 1, config.attrs, config.numAttrs};
}

// For the source of a tile kernel, in reference mode. Its block size must be 1, and the shared memory that it cannot
// reach must be possible. Otherwise it gets an empty block, whose launch fails.
inline LaunchShape tile_shape(LaunchShape shape) {
  int most_bytes = 0;
  cudaDeviceGetAttribute(&most_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
  const bool fits = std::exchange(shape.shared_bytes, 0) <= static_cast<size_t>(most_bytes);
  if (!fits || shape.block.x != 1 || shape.block.y != 1 || shape.block.z != 1) shape.block = dim3(0);
  return shape;
}

template <class Function>
auto tile_launcher(Function function, dim3 grid, dim3 block = 1, size_t shared_bytes = 0,
                   cudaStream_t stream = nullptr) {
  return emulator::launcher(function, grid, tile_shape({grid, block, shared_bytes}).block, 0, stream);
}

template <class T>
TILE2CU_WRAPPER T* dynamic_shared() {
  return static_cast<T*>(dynamic_shared_bytes());
}

// The block's instance of the `__shared__` variable that `Unique` stands for.
template <class T, auto Unique>
TILE2CU_WRAPPER T& static_shared() {
  static char key;
  return *static_cast<T*>(static_shared_bytes(&key, sizeof(T), alignof(T)));
}

template <class... Parameters, size_t... I>
cudaError_t launch_unpacking(const LaunchShape& shape, void (*kernel)(Parameters...), [[maybe_unused]] void** arguments,
                             std::index_sequence<I...> /*positions*/) {
  return emulator::launch(shape, kernel, *static_cast<Parameters*>(arguments[I])...);
}

}  // namespace tile2cu::emulator

// Starts a kernel with a cluster attribute in reference mode. No macro of the program has such a name.
TILE2CU_WRAPPER bool tile2cu_runs_in_cluster(int size) { return tile2cu::emulator::runs_in_cluster(size); }

// Preferred to the toolkit's overload, which drops the kernel's type.
template <class... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes = 0, cudaStream_t stream = nullptr) {
  return tile2cu::emulator::launch_unpacking({grid, block, shared_bytes, stream}, kernel, arguments,
                                             std::index_sequence_for<Parameters...>{});
}
