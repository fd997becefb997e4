// Stands in for the CUDA calls that take a kernel's address. The address of a translated tile kernel is that of a host
// function, which CUDA does not know; on the CPU no kernel is known unless it is registered here.
#pragma once

#include <tile2cu/hide_macros.h>

#include <tile2cu/launch/configuration.h>
#include <tile2cu/launch/kernel.h>

#include <type_traits>
#include <utility>

// NOLINTBEGIN(readability-identifier-naming): these keep CUDA's names
namespace tile2cu::by_address {
namespace detail {

using runtime::detail::Probe;

enum class Kind : uint8_t {
  ordinary,
  // The host function of a translated tile kernel.
  launcher,
  // A tile kernel that runs as it was written, in reference mode.
  reference,
};

struct Entry {
  const void* address;
  Kind kind;
  cudaError_t (*start)(const Entry&, const cudaLaunchConfig_t&, void** arguments);
  // Starts it with arguments that stand for typical ones, or for misaligned ones.
  void (*rehearse)(const Entry&, bool aligned);
  const Entry* next;
};

// Filled before main.
inline const Entry* entries = nullptr;

inline const Entry* find(const void* address) {
  const Entry* entry = entries;
  while (entry != nullptr && entry->address != address) entry = entry->next;
  return entry;
}

template <class Function>
const void* address_of(Function* function) {
  return (const void*)function;  // a function or a void pointer
}

inline namespace TILE2CU_STREAM_KIND {

// Gives the status of this launch alone, and leaves a failure for cudaGetLastError too.
template <class... Parameters>
cudaError_t start(void (*kernel)(Parameters...), Kind kind, const cudaLaunchConfig_t& config,
                  const std::type_identity_t<Parameters>&... arguments) {
  if (kind == Kind::launcher) {
    runtime::detail::LaunchState& state = runtime::detail::launch_state();
    state.failure = cudaSuccess;
    state.request = config.numAttrs > 0 ? &config : nullptr;
    runtime::configure(config.gridDim, config.blockDim, config.dynamicSmemBytes, config.stream);
    kernel(arguments...);
    state.request = nullptr;
    return state.failure;
  }
#ifdef TILE2CU_ON_CPU
  const emulator::LaunchShape shape = emulator::shape_of(config);
  return emulator::launch(kind == Kind::reference ? emulator::tile_shape(shape) : shape, kernel, arguments...);
#else
  const void* pointers[] = {__builtin_addressof(arguments)..., nullptr};
  return ::cudaLaunchKernelExC(&config, address_of(kernel), const_cast<void**>(pointers));
#endif
}

}  // namespace TILE2CU_STREAM_KIND

// Aligned and divisible, as the fast variants want, or else odd; and never a zero divisor.
template <class T>
T typical_value(bool aligned) {
  const int odd = aligned ? 0 : 1;
  constexpr int kRound = 4096;
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(static_cast<uintptr_t>(kRound + odd));
  } else if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<T>((sizeof(T) == 1 ? 64 : kRound) + odd);
  } else {
    struct {
      unsigned char bytes[sizeof(T)];
    } pattern;
    __builtin_memset(&pattern, 16 + odd, sizeof(T));
    return __builtin_bit_cast(T, pattern);
  }
}

inline namespace TILE2CU_STREAM_KIND {

template <class... Parameters, size_t... I>
bool add(void (*kernel)(Parameters...), Kind kind, std::index_sequence<I...> /*positions*/) {
  using Kernel = void (*)(Parameters...);
  const auto start_unpacked = [](const Entry& entry, const cudaLaunchConfig_t& config,
                                 [[maybe_unused]] void** arguments) {
    return detail::start((Kernel)entry.address, entry.kind, config, *static_cast<Parameters*>(arguments[I])...);
  };
  const auto rehearse = []([[maybe_unused]] const Entry& entry, [[maybe_unused]] bool aligned) {
    if constexpr ((std::is_trivially_copyable_v<Parameters> && ...)) {
      // This default stream can be used while others are captured.
      const cudaLaunchConfig_t config{dim3(), dim3(), 0, cudaStreamPerThread, nullptr, 0};
      detail::start((Kernel)entry.address, Kind::launcher, config, typical_value<Parameters>(aligned)...);
    }
  };
  entries = new Entry{address_of(kernel), kind, start_unpacked, rehearse, entries};
  return true;
}

}  // namespace TILE2CU_STREAM_KIND

inline Kind kind_of(const void* address) {
  const Entry* entry = find(address);
  return entry == nullptr ? Kind::ordinary : entry->kind;
}

inline bool is_launcher(const void* address) { return kind_of(address) == Kind::launcher; }

// The CUDA kernel that a tile kernel's host function would start, and how.
inline Probe probe(const void* launcher, bool aligned = true) {
  Probe found;
  runtime::detail::launch_state().probe = &found;
  find(launcher)->rehearse(*find(launcher), aligned);
  runtime::detail::launch_state().probe = nullptr;
  return found;
}

// Applies a setting to a kernel, or to the variants of a tile kernel.
template <class Set>
cudaError_t set_for(const void* address, Set set) {
  if (!is_launcher(address)) return set(address);
  const cudaError_t status = set(probe(address, true).function);
  return status != cudaSuccess ? status : set(probe(address, false).function);
}

inline cudaError_t refuse() {
  runtime::report_launch_error(cudaErrorInvalidValue);
  return cudaErrorInvalidValue;
}

}  // namespace detail

inline namespace TILE2CU_STREAM_KIND {

template <class... Parameters>
bool register_launcher(void (*host_function)(Parameters...)) {
  return detail::add(host_function, detail::Kind::launcher, std::index_sequence_for<Parameters...>{});
}

template <class... Parameters>
bool register_kernel(void (*kernel)(Parameters...)) {
  return detail::add(kernel, detail::Kind::ordinary, std::index_sequence_for<Parameters...>{});
}

template <class... Parameters>
bool register_reference(void (*kernel)(Parameters...)) {
  return detail::add(kernel, detail::Kind::reference, std::index_sequence_for<Parameters...>{});
}

// `kernel<<<...>>>` for a pointer to either kind of kernel.
template <class... Parameters>
auto launcher(void (*kernel)(Parameters...), dim3 grid, dim3 block = 1, size_t shared_bytes = 0,
              cudaStream_t stream = nullptr) {
  return [=](Parameters... arguments) {
    detail::start(kernel, detail::kind_of(detail::address_of(kernel)), {grid, block, shared_bytes, stream, nullptr, 0},
                  arguments...);
  };
}

inline cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void** arguments) {
  const detail::Entry* entry = detail::find(kernel);
#ifdef TILE2CU_ON_CPU
  if (entry == nullptr) return ::cudaLaunchKernel(kernel, config->gridDim, config->blockDim, arguments, 0, nullptr);
#else
  if (entry == nullptr) return ::cudaLaunchKernelExC(config, kernel, arguments);
#endif
  if (config == nullptr || (config->numAttrs > 0 && config->attrs == nullptr)) return detail::refuse();
  // Another file may have made the entry.
  cudaLaunchConfig_t portable = *config;
  portable.stream = runtime::explicit_stream(config->stream);
  return entry->start(*entry, portable, arguments);
}

template <class Function>
cudaError_t cudaLaunchKernel(Function* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes = 0,
                             cudaStream_t stream = nullptr) {
  const void* address = detail::address_of(kernel);
  const detail::Entry* entry = detail::find(address);
  if (entry == nullptr) return ::cudaLaunchKernel(address, grid, block, arguments, shared_bytes, stream);
  return entry->start(*entry, {grid, block, shared_bytes, runtime::explicit_stream(stream), nullptr, 0}, arguments);
}

template <class... Parameters>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               std::type_identity_t<Parameters>... arguments) {
  void* pointers[] = {static_cast<void*>(__builtin_addressof(arguments))..., nullptr};
  return by_address::cudaLaunchKernelExC(config, detail::address_of(kernel), pointers);
}

}  // namespace TILE2CU_STREAM_KIND

template <class Function>
cudaError_t cudaFuncGetAttributes(::cudaFuncAttributes* attributes, Function* kernel) {
  const void* address = detail::address_of(kernel);
  return ::cudaFuncGetAttributes(attributes, detail::is_launcher(address) ? detail::probe(address).function : address);
}

template <class Function>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function* kernel, int threads,
                                                          size_t shared_bytes) {
  detail::Probe real = {detail::address_of(kernel), {dim3(), threads, shared_bytes}};
  if (detail::is_launcher(real.function)) real = detail::probe(real.function);
  return ::cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, real.function, real.geometry.threads,
                                                         real.geometry.shared_bytes);
}

template <class Function>
cudaError_t cudaFuncSetAttribute(Function* kernel, cudaFuncAttribute attribute, int value) {
  const void* address = detail::address_of(kernel);
  if (detail::is_launcher(address)) {
    switch (attribute) {
      case cudaFuncAttributeMaxDynamicSharedMemorySize:
        // A tile kernel's launch may always ask for all that the device has.
        return value >= 0 && static_cast<size_t>(value) <= runtime::device_shared_bytes() ? cudaSuccess
                                                                                          : detail::refuse();
      case cudaFuncAttributePreferredSharedMemoryCarveout:
      case cudaFuncAttributeNonPortableClusterSizeAllowed:
      case cudaFuncAttributeClusterSchedulingPolicyPreference:
        break;
      default:
        // The source says what cluster it has.
        return detail::refuse();
    }
  }
  return detail::set_for(address, [&](const void* real) { return ::cudaFuncSetAttribute(real, attribute, value); });
}

template <class Function>
cudaError_t cudaFuncSetCacheConfig(Function* kernel, cudaFuncCache preference) {
  return detail::set_for(detail::address_of(kernel),
                         [&](const void* real) { return ::cudaFuncSetCacheConfig(real, preference); });
}

}  // namespace tile2cu::by_address
// NOLINTEND(readability-identifier-naming)

#include <tile2cu/restore_macros.h>
