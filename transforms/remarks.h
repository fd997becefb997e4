// Why a fast path is closed. The code that decides gives the obstacle, and a pass that goes another way records it.
#pragma once

#include "ir/base/text.h"
#include "transforms/analysis/assumptions.h"

namespace tile2cu::transforms {

struct Obstacle {
  /// Clauses for the program's author: what is the case, and what to do about it.
  std::string reason, remedy;
};

constexpr llvm::StringLiteral kTmaLoads = "TMA load", kTmaStores = "TMA store", kTensorCores = "tensor cores",
                              kVectors = "vector accesses", kPipelining = "pipelining", kSharedMemory = "shared memory";

void remark(Kernel& kernel, const Location& location, llvm::StringRef path, const Obstacle& obstacle);
/// Names the array, if `op` is an access.
void remark(Kernel& kernel, const Op& op, llvm::StringRef path, const Obstacle& obstacle);

// Those that close several paths.

/// `unmet` is about a part of `access`, or about a step on the way to its base.
Obstacle misalignment(const Op& access, const Multiple& unmet);
/// `other` conflicts with `access`.
Obstacle interference(const Op& access, const Op& other);
/// Of an access without a contiguous axis.
Obstacle scattering(const Op& access);
Obstacle nonzero_padding(const Access& access);
Obstacle lack_of_shared_memory();

}  // namespace tile2cu::transforms
