// Variants for grids that do not fill the GPU.
#pragma once

#include "transforms/passes.h"

namespace tile2cu::transforms {

/// Whether the pass `split-tiles` is worth trying on `source`.
bool may_split_tiles(const Kernel& source);

}  // namespace tile2cu::transforms
