// Runtime calls about kernels.
#include <algorithm>
#include <memory>

#include "api.h"
#include "grid.h"
#include "scheduler.h"

namespace tile2cu::emulator {
namespace {

// A launch does not show which kernel it calls, so the limit that one kernel asks for holds for all.
size_t allowed_shared_bytes = kDefaultSharedLimit;

bool is_within(dim3 size, dim3 limit) { return size.x - 1 < limit.x && size.y - 1 < limit.y && size.z - 1 < limit.z; }

cudaError_t validate(const LaunchShape& shape) {
  const dim3 block = shape.block;
  if (!is_within(shape.grid, {INT32_MAX, UINT16_MAX, UINT16_MAX}) ||
      !is_within(block, {kMaxThreadsPerBlock, kMaxThreadsPerBlock, 64}) ||
      block.x * block.y * block.z > kMaxThreadsPerBlock) {
    return cudaErrorInvalidValue;
  }
  if (shape.shared_bytes > allowed_shared_bytes) return cudaErrorInvalidValue;
  const int largest_cluster = settings.arch >= 900 ? kMaxClusterSize : 1;
  if (shape.cluster < 1 || shape.cluster > largest_cluster || shape.grid.x % shape.cluster != 0)
    return cudaErrorInvalidClusterSize;
  return cudaSuccess;
}

// The reference learns of a kernel's cluster only when its first block starts.
cudaError_t run_in_own_clusters(LaunchShape shape, const Closure& closure) {
  shape.cluster = run_grid(shape, closure);
  if (shape.cluster == 0) return cudaSuccess;
  if (const cudaError_t status = validate(shape); status != cudaSuccess) return record(status);
  run_grid(shape, closure);
  return cudaSuccess;
}

}  // namespace

cudaError_t launch_closure(const LaunchShape& shape, const Closure& closure) {
  if (running != nullptr) {
    const Call call;
    fault(call.thread, "the emulator cannot launch a kernel from a kernel");
  }
  const auto lock = lock_runtime();
  const std::shared_ptr<void> owner(closure.object, closure.destroy);
  if (const cudaError_t status = validate(shape); status != cudaSuccess) return record(status);
  const auto outcome = std::make_shared<cudaError_t>(cudaSuccess);
  const cudaError_t status =
      submit(shape.stream, [shape, closure, owner, outcome] { *outcome = run_in_own_clusters(shape, closure); });
  return status != cudaSuccess ? status : *outcome;
}

}  // namespace tile2cu::emulator

using namespace tile2cu::emulator;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaLaunchKernel(const void* /*kernel*/, dim3 /*grid*/, dim3 /*block*/, void** /*arguments*/,
                             size_t /*shared_bytes*/, cudaStream_t /*stream*/) {
  fault_at(trace_here(), "on the CPU, cudaLaunchKernel needs the kernel's type: pass it without a cast to void*");
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  if (kernel == nullptr) return record(cudaErrorInvalidDeviceFunction);
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  if (value < 0 || static_cast<size_t>(value) > settings.shared_limit()) return record(cudaErrorInvalidValue);
  const auto lock = lock_runtime();
  allowed_shared_bytes = std::max<size_t>(allowed_shared_bytes, value);
  return cudaSuccess;
}

cudaError_t cudaFuncSetCacheConfig(const void* kernel, cudaFuncCache /*preference*/) {
  return record(kernel == nullptr ? cudaErrorInvalidDeviceFunction : cudaSuccess);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  if (kernel == nullptr) return record(cudaErrorInvalidDeviceFunction);
  const auto lock = lock_runtime();
  cudaFuncAttributes known{};
  known.maxThreadsPerBlock = kMaxThreadsPerBlock;
  known.maxDynamicSharedSizeBytes = static_cast<int>(allowed_shared_bytes);
  known.ptxVersion = known.binaryVersion = settings.arch / 10;
  return give(attributes, known);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int threads,
                                                          size_t shared_bytes) {
  if (kernel == nullptr) return record(cudaErrorInvalidDeviceFunction);
  return give(blocks, settings.blocks_per_multiprocessor(threads, shared_bytes));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel, int threads,
                                                                   size_t shared_bytes, unsigned /*flags*/) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared_bytes);
}

cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* kernel, const cudaLaunchConfig_t* config) {
  if (kernel == nullptr) return record(cudaErrorInvalidDeviceFunction);
  int size = 0;
  for (unsigned i = 0; i < config->numAttrs; ++i) {
    const cudaLaunchAttribute& attribute = config->attrs[i];
    if (attribute.id == cudaLaunchAttributeClusterDimension) size = static_cast<int>(attribute.val.clusterDim.x);
  }
  if (size < 1 || size > kMaxClusterSize) return record(cudaErrorInvalidClusterSize);
  const auto threads = static_cast<int>(config->blockDim.x * config->blockDim.y * config->blockDim.z);
  return give(clusters, settings.resident_clusters(threads, config->dynamicSmemBytes, size));
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
