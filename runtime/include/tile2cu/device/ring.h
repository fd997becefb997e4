#pragma once

#include <tile2cu/device/instructions.h>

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

// The readers take every item that was pushed. Only the emulator checks it, by waiting for them.
template <int Stages>
TILE2CU_WRAPPER void expect_drained([[maybe_unused]] Mbarrier (&empty)[Stages], [[maybe_unused]] Ring<Stages> ring) {
#ifdef TILE2CU_ON_CPU
  for (int i = 0; i < Stages; ++i, ring.advance()) emulator::await_reader(&empty[ring.stage], ring.parity ^ 1);
#endif
}

}  // namespace tile2cu::runtime
