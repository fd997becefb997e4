// Pitched images in device memory, and pinned memory on the host.
#pragma once

#include <tile2cu/tile.h>

#include <memory>

#include "support.h"

template <class E, size_t Channels = 1>
class DeviceImage {
 public:
  DeviceImage(int height, int width) {
    E* data = nullptr;
    size_t pitch = 0;
    check(cudaMallocPitch(reinterpret_cast<void**>(&data), &pitch, width * Channels * sizeof(E), height));
    pixels_ = tile2cu::image<E, Channels>{data, height, width, pitch};
  }
  DeviceImage(int height, int width, const std::vector<E>& pixels) : DeviceImage(height, width) {
    upload(pixels.data(), nullptr);
  }
  DeviceImage(const DeviceImage&) = delete;
  DeviceImage& operator=(const DeviceImage&) = delete;
  ~DeviceImage() { cudaFree(pixels_.row(0)); }

  tile2cu::image<E, Channels> pixels() const { return pixels_; }

  // From rows without gaps. If they are in pinned memory, it returns at once.
  void upload(const E* rows, cudaStream_t stream) const {
    check(cudaMemcpy2DAsync(pixels_.row(0), pixels_.pitch(), rows, row_bytes(), row_bytes(), pixels_.height(),
                            cudaMemcpyHostToDevice, stream));
  }

  // Waits for the kernels launched so far.
  std::vector<E> read() const {
    std::vector<E> rows(pixels_.height() * pixels_.width() * Channels);
    check(cudaGetLastError());
    check(cudaMemcpy2D(rows.data(), row_bytes(), pixels_.row(0), pixels_.pitch(), row_bytes(), pixels_.height(),
                       cudaMemcpyDeviceToHost));
    return rows;
  }

 private:
  size_t row_bytes() const { return pixels_.width() * Channels * sizeof(E); }

  tile2cu::image<E, Channels> pixels_;
};

// Copies overlap with kernels only to and from such memory.
template <class T>
using Pinned = std::unique_ptr<T, cudaError_t (*)(void*)>;

template <class T>
Pinned<T> allocate_pinned(size_t count = 1) {
  void* data = nullptr;
  check(cudaMallocHost(&data, count * sizeof(T)));
  return {static_cast<T*>(data), cudaFreeHost};
}
