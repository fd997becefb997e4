// A copy between a tensor and shared memory.
#pragma once

#include <tile2cu/emulator/calls.h>
#include <tile2cu/launch/tensor_layout.h>

#include "shadow.h"

namespace tile2cu::emulator {

using runtime::detail::TensorLayout;

// The swizzle that TMA and wgmma share; a `width` of 0 is none.
inline uintptr_t swizzled(uintptr_t address, uint32_t width) {
  return width == 0 ? address : address ^ ((address >> 7 & (width / 16 - 1)) << 4);
}

struct BoxCopy {
  TensorLayout tensor;
  Coordinates start;
  char* shared;
  uint32_t operation;  // in Grid::completions
  Site site;
  bool adds = false;

  size_t bytes() const;
  void load() const;
  void store() const;
};

}  // namespace tile2cu::emulator
