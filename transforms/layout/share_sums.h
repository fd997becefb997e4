// Sums in two steps: within each thread, and then across threads.
#pragma once

#include "ir/op.h"

namespace tile2cu::transforms {

/// Makes a `Sum` with a layout give each thread's share. Gives the `Reduce` that follows; null if none is needed.
ir::Op* share_sum(ir::Op& sum);

}  // namespace tile2cu::transforms
