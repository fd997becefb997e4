// Gathers that only move elements along one short axis, as a reversal or a shift does. Where a warp holds that axis,
// they take shuffles and selects in place of shared memory.
#pragma once

#include "ir/kernel.h"
#include "transforms/cost/work.h"

namespace tile2cu::transforms {

/// The axis, if `op` is such a gather of a tile in registers.
std::optional<int> permuted_axis(const ir::Op& op);

/// If it is cheapest within the warps, where its tile and its result have that layout.
std::optional<Work> permutation_work(const ir::Kernel& kernel, const ir::Op& gather, const ir::Layout& layout);

/// Of any gather from shared memory, once its tile is there.
Work gather_work(const ir::Layout& layout);

/// Of a `Permutation`.
Work permutation_work(const ir::Value& positions, int axis, const ir::Layout& layout);

}  // namespace tile2cu::transforms
