// Lets the launcher check the grid's width, which bounds the positions that are computed from `block_id`.
#pragma once

#include "ir/analysis/scalars.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

/// Assumes the widest grid for which `gain` is as large as for a narrow one. Nothing, if the width does not matter.
void limit_grid_width(Kernel& kernel, const Plan& plan, llvm::function_ref<int64_t(ScalarAnalysis&)> gain);

/// Assumes a grid that is too narrow for the arithmetic behind `positions` to wrap, as `int(bid().x * 64)` could.
void keep_from_wrapping(Kernel& kernel, const Plan& plan, llvm::ArrayRef<Value*> positions);

}  // namespace tile2cu::transforms
