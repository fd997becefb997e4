// The instructions that nvcc makes of each operation, as far as they can be told from the schedule.
#pragma once

#include "transforms/cost/cycles.h"
#include "transforms/cost/work.h"
#include "transforms/plan.h"

namespace tile2cu::transforms {

/// If each of `warps` warps does that.
Busy busy_of(const Work& work, int warps);

/// Of an operation that is no access and no control flow.
Demand demand_of(const Op& op, int warps);

/// The elements of a tile, or the scalar, that each thread computes.
int64_t own_elements(const Value& value, int warps);

}  // namespace tile2cu::transforms
