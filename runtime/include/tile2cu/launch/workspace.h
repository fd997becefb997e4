// Global memory in place of shared memory, for a kernel whose buffers are too large.
#pragma once

#include <cuda_runtime.h>
#include <tile2cu/device/atomic.h>
#include <tile2cu/device/instructions.h>
#include <tile2cu/launch/default_stream.h>
#include <tile2cu/launch/graph_memory.h>

#include <cstddef>

namespace tile2cu::runtime {
inline namespace TILE2CU_STREAM_KIND {

// A `Slot` for each block of the kernel that is started on `stream` while this object lives.
template <class Slot>
class Workspace {
 public:
  Workspace(size_t blocks, cudaStream_t stream) : stream_(stream) {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    cudaGraph_t graph = nullptr;
    if (!detail::succeeds(cudaStreamGetCaptureInfo(stream, &capture, nullptr, &graph))) return;
    if (capture != cudaStreamCaptureStatusActive) {
      if (!detail::succeeds(cudaMallocAsync(&data_, blocks * sizeof(Slot), stream))) data_ = nullptr;
    } else if (const auto* memory = detail::GraphMemories::attach(graph, &identity, blocks, sizeof(Slot))) {
      data_ = memory->data;
      locks_ = memory->locks;
    }
    detail::GraphMemories::free_unused();
  }

  ~Workspace() {
    if (data_ != nullptr && locks_ == nullptr) cudaFreeAsync(data_, stream_);
  }

  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  // Null after a failure, which cudaGetLastError reports.
  Slot* data() const { return static_cast<Slot*>(data_); }
  // For lock_slot. Null if no other launch has the same slots.
  unsigned* locks() const { return locks_; }

 private:
  // Each kernel has a type of its own for its slots.
  static inline char identity = 0;

  detail::RelaxedCapture relaxed_;
  void* data_ = nullptr;
  unsigned* locks_ = nullptr;
  cudaStream_t stream_;
};

}  // namespace TILE2CU_STREAM_KIND

// Waits until no block of another launch uses this block's slot. One that does is running, and so will end.
TILE2CU_WRAPPER void lock_slot(unsigned* locks) {
  if (locks == nullptr) return;
  if (threadIdx.x == 0) {
    while (runtime::atomic_exchange<Order::acquire, Scope::device>(locks + blockIdx.x, 1) != 0) {
    }
  }
  sync_block();
}

TILE2CU_WRAPPER void unlock_slot(unsigned* locks) {
  if (locks == nullptr) return;
  sync_block();
  if (threadIdx.x == 0) runtime::atomic_store<Order::release, Scope::device>(locks + blockIdx.x, 0);
}

}  // namespace tile2cu::runtime
