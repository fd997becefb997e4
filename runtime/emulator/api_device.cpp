// Runtime calls about errors and the device.
#include <cstdio>
#include <utility>

#include "api.h"
#include "settings.h"

namespace tile2cu::emulator {
namespace {

thread_local cudaError_t last_error = cudaSuccess;

struct ErrorText {
  cudaError_t error;
  const char* name;
  const char* description;
};

const ErrorText& text_of(cudaError_t error) {
#define TILE2CU_ERROR(error, description) \
  {                                       \
    error, #error, description            \
  }
  static constexpr ErrorText kTexts[] = {
      TILE2CU_ERROR(cudaSuccess, "no error"),
      TILE2CU_ERROR(cudaErrorInvalidValue, "invalid argument"),
      TILE2CU_ERROR(cudaErrorMemoryAllocation, "out of memory"),
      TILE2CU_ERROR(cudaErrorInvalidConfiguration, "invalid configuration argument"),
      TILE2CU_ERROR(cudaErrorInvalidPitchValue, "invalid pitch argument"),
      TILE2CU_ERROR(cudaErrorInvalidSymbol, "invalid device symbol"),
      TILE2CU_ERROR(cudaErrorInvalidDeviceFunction, "invalid device function"),
      TILE2CU_ERROR(cudaErrorInvalidDevice, "invalid device ordinal"),
      TILE2CU_ERROR(cudaErrorInvalidResourceHandle, "invalid resource handle"),
      TILE2CU_ERROR(cudaErrorIllegalState, "the operation cannot be performed in the present state"),
      TILE2CU_ERROR(cudaErrorNotSupported, "operation not supported"),
      TILE2CU_ERROR(cudaErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"),
      TILE2CU_ERROR(cudaErrorStreamCaptureInvalidated, "operation failed due to a previous error during capture"),
      TILE2CU_ERROR(cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch"),
      TILE2CU_ERROR(cudaErrorInvalidClusterSize, "invalid cluster size"),
      TILE2CU_ERROR(cudaErrorUnknown, "unknown error"),
  };
#undef TILE2CU_ERROR
  const ErrorText* text = kTexts;
  while (text->error != error && text->error != cudaErrorUnknown) ++text;
  return *text;
}

cudaDeviceProp make_properties() {
  cudaDeviceProp device{};
  std::snprintf(device.name, sizeof(device.name), "tile2cu emulator (sm_%d)", settings.arch / 10);
  device.major = settings.arch / 100;
  device.minor = settings.arch % 100 / 10;
  device.multiProcessorCount = kMultiprocessors;
  device.totalGlobalMem = kDeviceMemoryBytes;
  device.totalConstMem = 65536;
  device.l2CacheSize = 1 << 20;
  device.memoryBusWidth = 64;
  device.warpSize = kWarpSize;
  device.regsPerBlock = device.regsPerMultiprocessor = kRegistersPerBlock;
  device.sharedMemPerBlock = kDefaultSharedLimit;
  device.sharedMemPerBlockOptin = settings.shared_limit();
  device.reservedSharedMemPerBlock = 1024;
  device.sharedMemPerMultiprocessor = device.sharedMemPerBlockOptin + device.reservedSharedMemPerBlock;
  device.maxThreadsPerBlock = device.maxThreadsDim[0] = device.maxThreadsDim[1] = kMaxThreadsPerBlock;
  device.maxThreadsDim[2] = 64;
  device.maxGridSize[0] = INT32_MAX;
  device.maxGridSize[1] = device.maxGridSize[2] = UINT16_MAX;
  device.maxBlocksPerMultiProcessor = kMaxBlocksPerMultiprocessor;
  device.maxThreadsPerMultiProcessor = kMaxBlocksPerMultiprocessor * kMaxThreadsPerBlock;
  device.unifiedAddressing = device.managedMemory = device.concurrentManagedAccess = device.canMapHostMemory = 1;
  device.memoryPoolsSupported = device.cooperativeLaunch = 1;
  device.clusterLaunch = settings.arch >= 900 ? 1 : 0;
  return device;
}

// An attribute that is not listed is 0: the device lacks the feature.
size_t attribute_of(const cudaDeviceProp& device, cudaDeviceAttr attribute) {
  constexpr int kClockKilohertz = 1'000'000;
  switch (attribute) {
      // clang-format off
    case cudaDevAttrComputeCapabilityMajor: return device.major;
    case cudaDevAttrComputeCapabilityMinor: return device.minor;
    case cudaDevAttrMultiProcessorCount: return device.multiProcessorCount;
    case cudaDevAttrWarpSize: return device.warpSize;
    case cudaDevAttrMaxThreadsPerBlock: return device.maxThreadsPerBlock;
    case cudaDevAttrMaxBlockDimX: return device.maxThreadsDim[0];
    case cudaDevAttrMaxBlockDimY: return device.maxThreadsDim[1];
    case cudaDevAttrMaxBlockDimZ: return device.maxThreadsDim[2];
    case cudaDevAttrMaxGridDimX: return device.maxGridSize[0];
    case cudaDevAttrMaxGridDimY: return device.maxGridSize[1];
    case cudaDevAttrMaxGridDimZ: return device.maxGridSize[2];
    case cudaDevAttrMaxSharedMemoryPerBlock: return device.sharedMemPerBlock;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return device.sharedMemPerBlockOptin;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return device.sharedMemPerMultiprocessor;
    case cudaDevAttrReservedSharedMemoryPerBlock: return device.reservedSharedMemPerBlock;
    case cudaDevAttrMaxRegistersPerBlock: return device.regsPerBlock;
    case cudaDevAttrMaxRegistersPerMultiprocessor: return device.regsPerMultiprocessor;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return device.maxThreadsPerMultiProcessor;
    case cudaDevAttrMaxBlocksPerMultiprocessor: return device.maxBlocksPerMultiProcessor;
    case cudaDevAttrTotalConstantMemory: return device.totalConstMem;
    case cudaDevAttrL2CacheSize: return device.l2CacheSize;
    case cudaDevAttrGlobalMemoryBusWidth: return device.memoryBusWidth;
    case cudaDevAttrUnifiedAddressing: return device.unifiedAddressing;
    case cudaDevAttrManagedMemory: return device.managedMemory;
    case cudaDevAttrConcurrentManagedAccess: return device.concurrentManagedAccess;
    case cudaDevAttrCanMapHostMemory: return device.canMapHostMemory;
    case cudaDevAttrMemoryPoolsSupported: return device.memoryPoolsSupported;
    case cudaDevAttrCooperativeLaunch: return device.cooperativeLaunch;
    case cudaDevAttrClusterLaunch: return device.clusterLaunch;
    case cudaDevAttrClockRate:
    case cudaDevAttrMemoryClockRate: return kClockKilohertz;
    default: return 0;
      // clang-format on
  }
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_runtime() {
  static auto* const mutex = new std::recursive_mutex;  // never destroyed: static destructors use the runtime
  return std::unique_lock(*mutex);
}

cudaError_t record(cudaError_t status) {
  if (status != cudaSuccess) last_error = status;
  return status;
}

}  // namespace tile2cu::emulator

using namespace tile2cu::emulator;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }
const char* cudaGetErrorName(cudaError_t error) { return text_of(error).name; }
const char* cudaGetErrorString(cudaError_t error) { return text_of(error).description; }

cudaError_t cudaDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaRuntimeGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaGetDeviceCount(int* count) { return give(count, 1); }
cudaError_t cudaGetDevice(int* device) { return give(device, 0); }
cudaError_t cudaSetDevice(int device) { return record(device == 0 ? cudaSuccess : cudaErrorInvalidDevice); }
cudaError_t cudaDeviceSynchronize() { return forbid_capture(); }

// These only tune a real device.
cudaError_t cudaSetDeviceFlags(unsigned /*flags*/) { return cudaSuccess; }
cudaError_t cudaDeviceSetLimit(cudaLimit /*limit*/, size_t /*value*/) { return cudaSuccess; }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache /*preference*/) { return cudaSuccess; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return device == 0 ? give(properties, make_properties()) : record(cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  if (device != 0) return record(cudaErrorInvalidDevice);
  return give(value, static_cast<int>(attribute_of(make_properties(), attribute)));
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
