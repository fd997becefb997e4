// Versioning: a region of code twice, under a condition that all threads share, each side simplified for its case.
#pragma once

#include "transforms/analysis/assumptions.h"

namespace tile2cu::transforms {

/// Puts `ops`, which follow one another, into the first side of a new `If`, and copies of them into the second.
Op& branch_on(Value* condition, llvm::ArrayRef<Op*> ops);
/// Whether `op` is a load, a store or a copy of a tile that threads make with instructions of their own.
bool is_moved_by_threads(const Op& op);
/// Whether the tile of `op` lies within the bounds of `dimension`; null if it always does.
Value* lies_within(const Op& op, const Dimension& dimension, Builder& builder, ScalarAnalysis& facts);

// The parts of the pass `version`, in their order.
void version_alignment(Kernel& kernel, const Plan& plan);
void version_bounds(Kernel& kernel);
void version_masks(Kernel& kernel);

}  // namespace tile2cu::transforms
