// Runtime calls about memory. A __device__ variable is an ordinary static one.
#include <cstring>
#include <memory>
#include <set>

#include "api.h"
#include "device_memory.h"
#include "settings.h"

namespace tile2cu::emulator {
namespace {

uintptr_t number(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// What cudaMallocAsync gave, which a reset of the device does not free.
std::set<uintptr_t>& pooled() {
  static auto* const starts = new std::set<uintptr_t>;  // never destroyed: static destructors use the runtime
  return *starts;
}

cudaError_t allocate(void** pointer, size_t bytes, MemoryKind kind) {
  if (pointer == nullptr || bytes == 0) return give(pointer, nullptr);
  const auto lock = lock_runtime();
  *pointer = device_memory().allocate(bytes, kind);
  return record(*pointer == nullptr ? cudaErrorMemoryAllocation : cudaSuccess);
}

// Managed memory is freed like device memory.
const Allocation* starting_at(const void* pointer, MemoryKind kind) {
  const Allocation* allocation = device_memory().holding(number(pointer));
  if (allocation == nullptr || allocation->begin != number(pointer)) return nullptr;
  return (allocation->kind == MemoryKind::managed ? MemoryKind::device : allocation->kind) == kind ? allocation
                                                                                                   : nullptr;
}

cudaError_t release(void* pointer, MemoryKind kind) {
  if (pointer == nullptr) return cudaSuccess;
  const auto lock = lock_runtime();
  const Allocation* allocation = starting_at(pointer, kind);
  if (allocation == nullptr) return record(cudaErrorInvalidValue);
  pooled().erase(allocation->begin);
  device_memory().release(*allocation);
  return cudaSuccess;
}

// Rows of bytes at one end of a copy.
struct Area {
  const void* start;
  size_t pitch;

  char* row(size_t i) const { return static_cast<char*>(const_cast<void*>(start)) + i * pitch; }

  bool is_valid(size_t width, size_t height, bool on_device) const {
    const size_t bytes = (height - 1) * pitch + width;
    if (const Allocation* allocation = device_memory().holding(number(start)))
      return bytes <= allocation->end() - number(start);
    if (start == nullptr || device_memory().is_in_arena(number(start))) return false;
    return !on_device || is_static(number(start));
  }
};

cudaError_t copy(Area to, Area from, size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  if (width == 0 || height == 0) return cudaSuccess;
  if (width > to.pitch || width > from.pitch) return record(cudaErrorInvalidPitchValue);
  const auto lock = lock_runtime();
  if (!to.is_valid(width, height, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice) ||
      !from.is_valid(width, height, kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice)) {
    return record(cudaErrorInvalidValue);
  }
  return submit(stream, [=] {
    for (size_t i = 0; i < height; ++i) std::memmove(to.row(i), from.row(i), width);
  });
}

cudaError_t fill(Area area, int value, size_t width, size_t height, cudaStream_t stream) {
  if (width == 0 || height == 0) return cudaSuccess;
  const auto lock = lock_runtime();
  if (width > area.pitch || !area.is_valid(width, height, true)) return record(cudaErrorInvalidValue);
  return submit(stream, [=] {
    for (size_t i = 0; i < height; ++i) std::memset(area.row(i), value, width);
  });
}

cudaMemoryType type_of(const Allocation* allocation) {
  if (allocation == nullptr) return cudaMemoryTypeUnregistered;
  if (allocation->kind == MemoryKind::device) return cudaMemoryTypeDevice;
  return allocation->kind == MemoryKind::managed ? cudaMemoryTypeManaged : cudaMemoryTypeHost;
}

}  // namespace
}  // namespace tile2cu::emulator

using namespace tile2cu::emulator;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  const cudaError_t status = forbid_capture();
  return status != cudaSuccess ? status : allocate(pointer, bytes, MemoryKind::device);
}

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  constexpr size_t kPitchStep = 512;
  const cudaError_t status = give(pitch, (width + kPitchStep - 1) / kPitchStep * kPitchStep);
  return status != cudaSuccess ? status : cudaMalloc(pointer, *pitch * height);
}

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  const auto lock = lock_runtime();
  cudaError_t status = submit_memory_node(stream, [] {});
  if (status == cudaSuccess) status = allocate(pointer, bytes, MemoryKind::device);
  if (status == cudaSuccess) pooled().insert(number(*pointer));
  return status;
}

cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned /*flags*/) {
  return allocate(pointer, bytes, MemoryKind::managed);
}
cudaError_t cudaMallocHost(void** pointer, size_t bytes) { return allocate(pointer, bytes, MemoryKind::pinned); }
cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) { return cudaMallocHost(pointer, bytes); }
cudaError_t cudaFree(void* pointer) { return release(pointer, MemoryKind::device); }
cudaError_t cudaFreeHost(void* pointer) { return release(pointer, MemoryKind::pinned); }

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  if (!is_capturing(stream)) return cudaFree(pointer);
  // The memory lives as long as the graph does.
  return submit_memory_node(stream, [owner = std::shared_ptr<void>(pointer, cudaFree)] {});
}

cudaError_t cudaDeviceReset() {
  const auto lock = lock_runtime();
  for (uintptr_t end = UINTPTR_MAX; const Allocation* allocation = device_memory().preceding(end - 1);) {
    end = allocation->begin;
    if (!pooled().contains(end)) device_memory().release(*allocation);
  }
  reset_kernel_attributes();
  return cudaSuccess;
}

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned /*flags*/) {
  const auto lock = lock_runtime();
  if (pointer == nullptr || bytes == 0 || device_memory().holding(number(pointer)) != nullptr)
    return record(cudaErrorInvalidValue);
  device_memory().register_host(pointer, bytes);
  return cudaSuccess;
}

cudaError_t cudaHostUnregister(void* pointer) { return release(pointer, MemoryKind::registered); }

cudaError_t cudaHostGetDevicePointer(void** device, void* host, unsigned /*flags*/) {
  const auto lock = lock_runtime();
  return device_memory().holding(number(host)) != nullptr ? give(device, host) : record(cudaErrorInvalidValue);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  const auto lock = lock_runtime();
  cudaPointerAttributes known{};
  known.type = type_of(device_memory().holding(number(pointer)));
  if (known.type != cudaMemoryTypeUnregistered) known.devicePointer = const_cast<void*>(pointer);
  if (known.type != cudaMemoryTypeDevice) known.hostPointer = const_cast<void*>(pointer);
  return give(attributes, known);
}

cudaError_t cudaMemGetInfo(size_t* available, size_t* total) {
  const auto lock = lock_runtime();
  const cudaError_t status = give(available, kDeviceMemoryBytes - device_memory().used_bytes());
  return status != cudaSuccess ? status : give(total, kDeviceMemoryBytes);
}

cudaError_t cudaMemPrefetchAsync(const void* /*pointer*/, size_t /*bytes*/, cudaMemLocation /*to*/, unsigned /*flags*/,
                                 cudaStream_t stream) {
  return submit(stream, [] {});
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpyAsync(to, from, bytes, kind, nullptr);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy({to, bytes}, {from, bytes}, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
  return copy({to, to_pitch}, {from, from_pitch}, width, height, kind, nullptr);
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy({to, to_pitch}, {from, from_pitch}, width, height, kind, stream);
}

cudaError_t cudaMemset(void* to, int value, size_t bytes) { return cudaMemsetAsync(to, value, bytes, nullptr); }

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return fill({to, bytes}, value, bytes, 1, stream);
}

cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return fill({to, pitch}, value, width, height, nullptr);
}

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
  return fill({to, pitch}, value, width, height, stream);
}

cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  return is_static(number(symbol)) ? give(address, const_cast<void*>(symbol)) : record(cudaErrorInvalidSymbol);
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  void* to = nullptr;
  const cudaError_t status = cudaGetSymbolAddress(&to, symbol);
  return status != cudaSuccess ? status : cudaMemcpyAsync(static_cast<char*>(to) + offset, from, bytes, kind, stream);
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
  void* from = nullptr;
  const cudaError_t status = cudaGetSymbolAddress(&from, symbol);
  return status != cudaSuccess ? status : cudaMemcpyAsync(to, static_cast<char*>(from) + offset, bytes, kind, stream);
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind, nullptr);
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return cudaMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind, nullptr);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
