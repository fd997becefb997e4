// Proxy fences, which order what threads and cp.async do in shared memory with what TMA and tensor cores do.
#pragma once

#include "transforms/sync/hazards.h"

namespace tile2cu::transforms {

/// Puts a fence behind each write that the async proxy reads, and before TMA may overwrite what threads have read. Of
/// fences that follow one another only the last stays. The barriers of `teams` must be in place.
void place_fences(const Kernel& kernel, llvm::ArrayRef<Block*> teams);

}  // namespace tile2cu::transforms
