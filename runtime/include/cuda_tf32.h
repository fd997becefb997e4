// The element type of tf32 matrix products: a float with ten fraction bits.
#pragma once

#include "tile2cu/hide_macros.h"

#include "tile2cu/scalar/types.h"

struct alignas(4) __nv_tf32 {
  __nv_tf32() = default;
  TILE2CU_HOST_DEVICE __nv_tf32(float value) : __x(tile2cu::runtime::tf32_bits(value)) {}
  TILE2CU_HOST_DEVICE operator float() const { return tile2cu::runtime::bit_cast<float>(__x); }

  unsigned __x;
};

#include "tile2cu/restore_macros.h"
