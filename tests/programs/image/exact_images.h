// Images that end where their allocations do, so that the emulator sees a read beyond them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "borders.h"

struct Geometry {
  int height, width;
  /// In pixels; the rows run backwards if it is negative.
  int pitch;
  /// The elements from an aligned address to the image.
  int shift = 0;
};

template <class T, size_t Channels = 1>
class ExactImage {
 public:
  explicit ExactImage(Geometry size) : size_(size), row_(std::abs(size.pitch) * kChannels) {
    const int count = size.height == 0 ? 0 : (size.height - 1) * row_ + size.width * kChannels;
    for (const double value : expect::integers(count, size.width, 0, 160)) values_.push_back(static_cast<T>(value));
    expect::success("cudaMalloc", cudaMalloc(&base_, std::max(size.shift + count, 1) * sizeof(T)));
    expect::success("upload",
                    cudaMemcpy(base_ + size.shift, values_.data(), count * sizeof(T), cudaMemcpyHostToDevice));
  }
  ExactImage(const ExactImage&) = delete;
  ExactImage& operator=(const ExactImage&) = delete;
  ~ExactImage() { cudaFree(base_); }

  tx::image<const T, Channels> view() const {
    const tx::image<const T, Channels> upright{base_ + size_.shift, size_.height, size_.width, row_ * sizeof(T)};
    return size_.pitch < 0 ? upright.flipped() : upright;
  }

  double at(int y, int x, int channel, tx::border down, tx::border across) const {
    if (values_.empty()) return 0;
    const int row = fold(y, size_.height, down), column = fold(x, size_.width, across);
    if (row < 0 || column < 0) return 0;
    return values_[(size_.pitch < 0 ? size_.height - 1 - row : row) * row_ + column * kChannels + channel];
  }

 private:
  static constexpr int kChannels = Channels;

  Geometry size_;
  int row_;
  std::vector<T> values_;
  T* base_ = nullptr;
};

constexpr Geometry kGeometries[] = {
    {21, 400, 400},     // whole rows, with interior tiles
    {21, 400, -416},    // upside down
    {13, 389, 400},     // only the pitch is aligned
    {21, 397, 399, 3},  // nothing is
    {2, 16, 16},        // several periods in a tile
    {1, 3, 3},         {0, 16, 16},
};
