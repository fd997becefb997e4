// How the threads of a warp or a warpgroup meet for one instruction. Meeting does not order memory.
#pragma once

#include "grid.h"

namespace tile2cu::emulator {

// Waits for the lanes of `mask` that have not exited. The last to come does the instruction for all.
void meet_warp(Thread& thread, uint32_t mask, WarpInstruction instruction, void* operands, const char* reason);

// The same for an instruction that all 32 lanes must execute.
void meet_whole_warp(Thread& thread, WarpInstruction instruction, void* operands, const char* reason);

Warpgroup& warpgroup_of(Thread& thread);
void meet_warpgroup(Thread& thread, void (*instruction)(Warpgroup&), void* operands, const char* reason);

template <class Operands>
Operands& operands_of(const Thread& thread) {
  return *static_cast<Operands*>(thread.operands);
}

// Ends the meetings that were waiting only for a lane that has now exited.
void end_due_meetings(Warp& warp);
// The same, and the barriers of the block and the cluster.
void stop_waiting_for(Thread& exited);
// Reports a barrier of the grid that can then no longer open.
void leave_grid(const Thread& exited);

}  // namespace tile2cu::emulator
