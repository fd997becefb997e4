#pragma once

#include <cuda_runtime.h>

#include <cstddef>

namespace tile2cu::runtime {

// Scratch memory for the kernels that are started on `stream` while this object lives.
class Workspace {
 public:
  Workspace(size_t bytes, cudaStream_t stream) : stream_(stream) {
    if (cudaMallocAsync(&data_, bytes == 0 ? 1 : bytes, stream) != cudaSuccess) data_ = nullptr;
  }

  ~Workspace() {
    if (data_ != nullptr) cudaFreeAsync(data_, stream_);
  }

  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  // Null after a failure, which cudaGetLastError reports.
  void* data() const { return data_; }

 private:
  void* data_ = nullptr;
  cudaStream_t stream_;
};

}  // namespace tile2cu::runtime
