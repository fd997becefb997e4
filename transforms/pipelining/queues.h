// The queues between a producer and its consumers.
#pragma once

#include "transforms/plan.h"

namespace tile2cu::transforms {

/// Gives a producer's loads their queues. A stage is acquired before its loads, awaited just before its first use, and
/// released after its last. Loads that are first needed together share a queue, which goes on in a later loop over the
/// same arrays.
void build_queues(Kernel& kernel, const Plan& plan, llvm::ArrayRef<Op*> loads);

}  // namespace tile2cu::transforms
