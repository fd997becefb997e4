// What the emulator's versions of the CUDA runtime calls share. Work runs as soon as it is submitted, which is one
// of the orders that streams allow.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <mutex>

namespace tile2cu::emulator {

// One host thread at a time uses the device.
std::unique_lock<std::recursive_mutex> lock_runtime();

// Keeps a failure for cudaGetLastError, and returns it.
cudaError_t record(cudaError_t status);

// Stores a call's result.
template <class T, class Value>
cudaError_t give(T* result, const Value& value) {
  if (result == nullptr) return record(cudaErrorInvalidValue);
  *result = value;
  return cudaSuccess;
}

// Runs `work` now, or adds it to the graph that the stream is capturing.
cudaError_t submit(cudaStream_t stream, std::function<void()> work);
bool is_capturing(cudaStream_t stream);
// The same for an allocation or a release. A graph that has one cannot be cloned, nested or instantiated twice.
cudaError_t submit_memory_node(cudaStream_t stream, std::function<void()> work);

// As in a new context.
void reset_kernel_attributes();

// For calls that wait for the device: fails, and spoils the captures, if this thread is capturing.
cudaError_t forbid_capture();

}  // namespace tile2cu::emulator
