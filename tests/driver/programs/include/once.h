#pragma once

#include "../expect.h"

namespace library {
template <int N>
__tile_global__ void put(int* out) {
  *out = N;
}
}  // namespace library
