// Sliding sums, minima and maxima.
#pragma once

#include "ir/op.h"

namespace tile2cu::transforms {

/// Of a `Slide` with a run: each thread holds whole runs.
ir::Layout sliding_layout(const ir::Op& slide, int warps);

}  // namespace tile2cu::transforms
