#pragma once

#include <tile2cu/emulator/calls.h>

namespace tile2cu::emulator {

// Runs a valid launch to its end, several blocks at a time. The caller holds the runtime's lock.
// Returns 0, or the size of cluster that the kernel asked for instead of running.
int run_grid(const LaunchShape& shape, const Closure& closure);

}  // namespace tile2cu::emulator
