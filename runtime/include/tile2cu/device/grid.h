// The barrier of a whole grid. Cooperative groups are slow to compile, so only output that calls it includes this.
#pragma once

#include <tile2cu/hide_macros.h>

#include <tile2cu/device/instructions.h>

#ifndef TILE2CU_ON_CPU
#include <cooperative_groups.h>
#endif

namespace tile2cu::runtime {

// For all threads of a cooperative launch.
TILE2CU_WRAPPER void sync_grid() {
#ifdef TILE2CU_ON_CPU
  emulator::sync_grid();
#else
  ::cooperative_groups::this_grid().sync();
#endif
}

}  // namespace tile2cu::runtime

#include <tile2cu/restore_macros.h>
