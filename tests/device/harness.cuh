// Host support for tests that run both on the GPU and on the emulator.
#pragma once

#include <tile2cu/runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace test {

using namespace tile2cu::runtime;

inline int failures = 0;

inline void expect(const char* what, bool holds) {
  if (holds) return;
  std::printf("FAIL %s\n", what);
  ++failures;
}

// An error inside a kernel spoils every later call, so there is no use in going on.
inline void require(const char* what, cudaError_t status) {
  if (status == cudaSuccess) return;
  std::printf("FAIL %s: %s\n", what, cudaGetErrorName(status));
  std::exit(1);
}

template <class T>
double to_double(T value) {
  if constexpr (std::is_class_v<T>) {
    return static_cast<float>(value);
  } else {
    return static_cast<double>(value);
  }
}

// Small and irregular, so that every element type holds them and their sums exactly.
inline int small(int seed) { return static_cast<int>(static_cast<unsigned>(seed) * 2654435761U >> 13) % 9 - 4; }

template <class T>
class Buffer {
 public:
  template <class Function>
  Buffer(int size, Function value_at) : size_(size) {
    std::vector<T> values(size);
    for (int i = 0; i < size; ++i) values[i] = static_cast<T>(value_at(i));
    require("cudaMalloc", cudaMalloc(&data_, size * sizeof(T)));
    require("cudaMemcpy", cudaMemcpy(data_, values.data(), size * sizeof(T), cudaMemcpyHostToDevice));
  }

  explicit Buffer(int size) : Buffer(size, [](int) { return 0; }) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { cudaFree(data_); }

  T* data() const { return data_; }

  template <class Function>
  void expect(const char* what, Function wanted_at) const {
    std::vector<T> values(size_);
    require(what, cudaGetLastError());
    require(what, cudaDeviceSynchronize());
    require(what, cudaMemcpy(values.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost));
    for (int i = 0; i < size_; ++i) {
      if (to_double(values[i]) == to_double(wanted_at(i))) continue;
      std::printf("FAIL %s: element %d is %.17g, not %.17g\n", what, i, to_double(values[i]), to_double(wanted_at(i)));
      ++failures;
      return;
    }
  }

 private:
  T* data_ = nullptr;
  int size_;
};

}  // namespace test
