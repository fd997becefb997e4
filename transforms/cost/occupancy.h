// How many blocks a multiprocessor holds.
#pragma once

#include "transforms/plan.h"

namespace tile2cu::transforms {

struct Occupancy {
  int64_t blocks = 1;
  /// What has no room for one more.
  llvm::SmallVector<llvm::StringRef, 2> limits;
};

constexpr llvm::StringLiteral kSharedMemoryLimit = "shared memory", kRegisterLimit = "registers";

/// `static_bytes` of shared memory come on top of the schedule's. 0 `barriers` set no limit.
Occupancy occupancy_of(const Kernel& kernel, int64_t registers, int64_t static_bytes = 0, int64_t barriers = 0);

}  // namespace tile2cu::transforms
