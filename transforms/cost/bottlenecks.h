// What keeps a kernel far from its limit: the cycles of the memory traffic and the arithmetic that its source asks for.
#pragma once

#include "transforms/cost/model.h"
#include "transforms/pipeline.h"

namespace tile2cu::transforms {

/// Each names its cause in `path`. None if the kernel is near its limit.
std::vector<Remark> bottlenecks_of(const Kernel& kernel, const Estimate& estimate, const Ranking& ranking);

}  // namespace tile2cu::transforms
