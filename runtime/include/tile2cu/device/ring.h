#pragma once

#include <tile2cu/device/types.h>

namespace tile2cu::runtime {

// A position in a ring of pipeline stages; the parity flips at each lap.
template <int Stages>
struct Ring {
  int stage = 0;
  int parity = 0;

  TILE2CU_WRAPPER void advance() {
    if (++stage == Stages) {
      stage = 0;
      parity ^= 1;
    }
  }
};

}  // namespace tile2cu::runtime
