// One allocation under many images, so that a kernel's results overlap what it reads.
#pragma once

#include "../../../examples/device_images.h"

class Workspace {
 public:
  // One tile of 32 x 128 pixels. Flipped, it gives each row's memory to the threads of another row.
  template <class Pixel, size_t Channels = 1>
  tile2cu::image<Pixel, Channels> tile() const {
    return {reinterpret_cast<Pixel*>(bytes_.data()), kRows, 128, kPitch};
  }

 private:
  static constexpr size_t kRows = 32, kPitch = 512;
  DeviceArray<uint8_t> bytes_{std::vector<uint8_t>(kRows * kPitch, 1)};
};
