// The two halves of the pass `expand`. Each rewrites one loop, whose operations have placements.
#pragma once

#include "transforms/plan.h"

namespace tile2cu::transforms {

/// For the loads in stages below 0.
void expand_early_stages(Kernel& kernel, Op& loop);
/// For the operations in stage 1. It replaces the loop.
void expand_late_stage(Op& loop);

/// Where an operation of that order stands in the body.
Op* place_for(const Op& loop, int order);

}  // namespace tile2cu::transforms
