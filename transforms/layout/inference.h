// The layout that each tile would best have, spread from the operations that care most.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "transforms/analysis/assumptions.h"
#include "transforms/layout/flow.h"

namespace tile2cu::transforms {

using WantedLayouts = llvm::DenseMap<const Value*, Layout>;

/// Covers every tile that is not recomputed. Matrix products choose first, then windows, then accesses from the largest
/// down. Each choice spreads as far as operations carry it for free, and stops at tiles that have a layout already.
WantedLayouts infer_layouts(const Kernel& kernel, Assumptions& facts);

}  // namespace tile2cu::transforms
