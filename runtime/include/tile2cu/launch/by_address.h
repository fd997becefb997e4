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

using runtime::Launch;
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
  void (*start)(const Entry&, const Launch&, void** arguments);
  // Starts it with arguments that stand for typical ones.
  void (*rehearse)(const Entry&);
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

template <class... Parameters>
void start(void (*kernel)(Parameters...), Kind kind, const Launch& launch,
           const std::type_identity_t<Parameters>&... arguments) {
  if (kind == Kind::launcher) {
    runtime::configure(launch.grid, launch.block, launch.shared_bytes, launch.stream);
    return kernel(arguments...);
  }
#ifdef TILE2CU_ON_CPU
  const dim3 block = kind == Kind::reference ? emulator::tile_block(launch.block) : launch.block;
  emulator::launch({launch.grid, block, launch.shared_bytes, launch.stream}, kernel, arguments...);
#else
  const void* pointers[] = {__builtin_addressof(arguments)..., nullptr};
  ::cudaLaunchKernel(address_of(kernel), launch.grid, launch.block, const_cast<void**>(pointers), launch.shared_bytes,
                     launch.stream);
#endif
}

// Aligned and divisible, as the fast variants want, and never a zero divisor.
template <class T>
T typical_value() {
  constexpr int kRound = 4096;
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(uintptr_t{kRound});
  } else if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<T>(sizeof(T) == 1 ? 64 : kRound);
  } else {
    struct {
      unsigned char bytes[sizeof(T)];
    } pattern;
    __builtin_memset(&pattern, 16, sizeof(T));
    return __builtin_bit_cast(T, pattern);
  }
}

template <class... Parameters, size_t... I>
bool add(void (*kernel)(Parameters...), Kind kind, std::index_sequence<I...> /*positions*/) {
  using Kernel = void (*)(Parameters...);
  const auto start_unpacked = [](const Entry& entry, const Launch& launch, [[maybe_unused]] void** arguments) {
    detail::start((Kernel)entry.address, entry.kind, launch, *static_cast<Parameters*>(arguments[I])...);
  };
  const auto rehearse = [](const Entry& entry) {
    if constexpr ((std::is_trivially_copyable_v<Parameters> && ...)) {
      detail::start((Kernel)entry.address, Kind::launcher, Launch{}, typical_value<Parameters>()...);
    }
  };
  entries = new Entry{address_of(kernel), kind, start_unpacked, rehearse, entries};
  return true;
}

inline Kind kind_of(const void* address) {
  const Entry* entry = find(address);
  return entry == nullptr ? Kind::ordinary : entry->kind;
}

inline bool is_launcher(const void* address) { return kind_of(address) == Kind::launcher; }

// The CUDA kernel that a tile kernel's host function would start, and how.
inline Probe probe(const void* launcher) {
  Probe found;
  runtime::detail::active_probe() = &found;
  find(launcher)->rehearse(*find(launcher));
  runtime::detail::active_probe() = nullptr;
  return found;
}

// Gives the status of this launch alone, and leaves a failure for cudaGetLastError too.
template <class Start>
cudaError_t status_of(Start start_launch) {
  const cudaError_t earlier = ::cudaGetLastError();
  start_launch();
  const cudaError_t status = ::cudaPeekAtLastError();
  if (status == cudaSuccess) runtime::report_launch_error(earlier);
  return status;
}

inline Launch launch_of(const cudaLaunchConfig_t& config) {
  return {config.gridDim, config.stream, config.blockDim, config.dynamicSmemBytes};
}

}  // namespace detail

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
    detail::start(kernel, detail::kind_of(detail::address_of(kernel)), {grid, stream, block, shared_bytes},
                  arguments...);
  };
}

template <class Function>
cudaError_t cudaLaunchKernel(Function* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes = 0,
                             cudaStream_t stream = nullptr) {
  const void* address = detail::address_of(kernel);
  const detail::Entry* entry = detail::find(address);
  if (entry == nullptr) return ::cudaLaunchKernel(address, grid, block, arguments, shared_bytes, stream);
  return detail::status_of([&] { entry->start(*entry, {grid, stream, block, shared_bytes}, arguments); });
}

// A tile kernel takes no attributes from the configuration: the compiler has chosen its own.
inline cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void** arguments) {
  const detail::Entry* entry = detail::find(kernel);
#ifdef TILE2CU_ON_CPU
  if (entry == nullptr) return ::cudaLaunchKernel(kernel, config->gridDim, config->blockDim, arguments, 0, nullptr);
#else
  if (entry == nullptr) return ::cudaLaunchKernelExC(config, kernel, arguments);
#endif
  return detail::status_of([&] { entry->start(*entry, detail::launch_of(*config), arguments); });
}

template <class... Parameters>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               std::type_identity_t<Parameters>... arguments) {
  void* pointers[] = {__builtin_addressof(arguments)..., nullptr};
  return by_address::cudaLaunchKernelExC(config, detail::address_of(kernel), pointers);
}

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

// These tune what the compiler has already settled for a tile kernel.
template <class Function>
cudaError_t cudaFuncSetAttribute(Function* kernel, cudaFuncAttribute attribute, int value) {
  const void* address = detail::address_of(kernel);
  return detail::is_launcher(address) ? cudaSuccess : ::cudaFuncSetAttribute(address, attribute, value);
}

template <class Function>
cudaError_t cudaFuncSetCacheConfig(Function* kernel, cudaFuncCache preference) {
  const void* address = detail::address_of(kernel);
  return detail::is_launcher(address) ? cudaSuccess : ::cudaFuncSetCacheConfig(address, preference);
}

}  // namespace tile2cu::by_address
// NOLINTEND(readability-identifier-naming)

#include <tile2cu/restore_macros.h>
