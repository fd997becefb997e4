// Runtime calls about kernels.
#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "api.h"
#include "grid.h"
#include "scheduler.h"

namespace tile2cu::emulator {
namespace {

// A launch does not show which kernel it calls, so the limit that one kernel asks for holds for all.
size_t allowed_shared_bytes = kDefaultSharedLimit;

bool is_within(dim3 size, dim3 limit) { return size.x - 1 < limit.x && size.y - 1 < limit.y && size.z - 1 < limit.z; }

// What the attributes of a launch ask for.
struct Wishes {
  int cluster = 0;
  bool is_cooperative = false;
  std::vector<cudaEvent_t> events;
};

cudaError_t read_attribute(const cudaLaunchAttribute& attribute, Wishes& wishes) {
  const cudaLaunchAttributeValue& value = attribute.val;
  switch (attribute.id) {
    case cudaLaunchAttributeCooperative:
      wishes.is_cooperative = value.cooperative != 0;
      return cudaSuccess;
    case cudaLaunchAttributeClusterDimension:
      wishes.cluster = static_cast<int>(value.clusterDim.x);
      return value.clusterDim.y > 1 || value.clusterDim.z > 1 ? cudaErrorNotSupported : cudaSuccess;
    case cudaLaunchAttributeProgrammaticEvent:
      wishes.events.push_back(value.programmaticEvent.event);
      return cudaSuccess;
    case cudaLaunchAttributeLaunchCompletionEvent:
      wishes.events.push_back(value.launchCompletionEvent.event);
      return cudaSuccess;
    case cudaLaunchAttributeDeviceUpdatableKernelNode:
      return value.deviceUpdatableKernelNode.deviceUpdatable != 0 ? cudaErrorNotSupported : cudaSuccess;
    // These only tune a real device.
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributeAccessPolicyWindow:
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
    case cudaLaunchAttributeProgrammaticStreamSerialization:
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributeMemSyncDomainMap:
    case cudaLaunchAttributeMemSyncDomain:
    case cudaLaunchAttributePreferredClusterDimension:
    case cudaLaunchAttributePreferredSharedMemoryCarveout:
    case cudaLaunchAttributeNvlinkUtilCentricScheduling:
      return cudaSuccess;
    default:
      return cudaErrorInvalidValue;
  }
}

bool is_all_resident(const LaunchShape& shape) {
  const auto threads = static_cast<int>(shape.block.x * shape.block.y * shape.block.z);
  const uint64_t clusters = settings.resident_clusters(threads, shape.shared_bytes, shape.cluster);
  return uint64_t{shape.grid.x} * shape.grid.y * shape.grid.z <= clusters * shape.cluster;
}

cudaError_t validate(const LaunchShape& shape, const Wishes& wishes) {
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
  if (wishes.cluster != 0 && wishes.cluster != shape.cluster) return cudaErrorInvalidClusterSize;
  return wishes.is_cooperative && !is_all_resident(shape) ? cudaErrorCooperativeLaunchTooLarge : cudaSuccess;
}

// The reference learns of a kernel's cluster only when its first block starts.
cudaError_t run_in_own_clusters(LaunchShape shape, const Wishes& wishes, const Closure& closure) {
  shape.cluster = run_grid(shape, closure);
  if (shape.cluster == 0) return cudaSuccess;
  if (const cudaError_t status = validate(shape, wishes); status != cudaSuccess) return record(status);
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
  Wishes wishes;
  for (const cudaLaunchAttribute& attribute : std::span(shape.attributes, shape.attribute_count)) {
    if (const cudaError_t status = read_attribute(attribute, wishes); status != cudaSuccess) return record(status);
  }
  const LaunchShape kept{shape.grid, shape.block, shape.shared_bytes, shape.stream,
                         wishes.cluster != 0 ? wishes.cluster : shape.cluster};
  if (const cudaError_t status = validate(kept, wishes); status != cudaSuccess) return record(status);
  const auto outcome = std::make_shared<cudaError_t>(cudaSuccess);
  cudaError_t status = submit(
      shape.stream, [kept, wishes, closure, owner, outcome] { *outcome = run_in_own_clusters(kept, wishes, closure); });
  if (status == cudaSuccess) status = *outcome;
  for (cudaEvent_t event : wishes.events) {
    if (status == cudaSuccess) status = cudaEventRecord(event, shape.stream);
  }
  return status;
}

void reset_kernel_attributes() { allowed_shared_bytes = kDefaultSharedLimit; }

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
