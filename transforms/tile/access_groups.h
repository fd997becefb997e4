// Loads or stores that each take one member of every cell, and together all of them.
#pragma once

#include "transforms/passes.h"

namespace tile2cu::transforms {

/// The elements from one cell to the next, if `op` is a load or a store that could be part of such a group; else 0.
int64_t cell_stride(const Op& op);

/// Replaces each group by one access with a last axis for the members. Whether there was any.
bool merge_access_groups(Kernel& kernel);

}  // namespace tile2cu::transforms
