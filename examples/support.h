// What the examples' host code shares: device arrays, random inputs, and the final comparison.
#pragma once

#include <cuda_runtime.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::printf("FAIL: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(size_t size) : size_(size) { check(cudaMalloc(reinterpret_cast<void**>(&data_), bytes())); }
  explicit DeviceArray(const std::vector<T>& values) : DeviceArray(values.size()) {
    check(cudaMemcpy(data_, values.data(), bytes(), cudaMemcpyHostToDevice));
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  T* data() const { return data_; }

  // Waits for the kernels launched so far.
  std::vector<T> read() const {
    std::vector<T> values(size_);
    check(cudaGetLastError());
    check(cudaMemcpy(values.data(), data_, bytes(), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  size_t bytes() const { return size_ * sizeof(T); }

  size_t size_;
  T* data_ = nullptr;
};

// Uniform between -bound and bound.
template <class T>
std::vector<T> random_values(size_t size, float bound = 1) {
  static std::mt19937 generator;
  std::uniform_real_distribution<float> distribution(-bound, bound);
  std::vector<T> values(size);
  for (T& value : values) value = T(distribution(generator));
  return values;
}

// The exit status: 0 if every element is within `absolute + relative * |expected|` of the expected one.
template <class T>
int compare(const char* name, const std::vector<T>& got, const std::vector<float>& expected, float absolute,
            float relative) {
  for (size_t i = 0; i < expected.size(); ++i) {
    if (std::abs(float(got[i]) - expected[i]) <= absolute + relative * std::abs(expected[i])) continue;
    std::printf("FAIL %s: element %zu is %g, expected %g\n", name, i, float(got[i]), expected[i]);
    return 1;
  }
  std::printf("PASS %s\n", name);
  return 0;
}
