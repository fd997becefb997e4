// What the branches around an operation say of the order of integers.
#pragma once

#include "ir/analysis/scalars.h"

namespace tile2cu::transforms {

/// Whether `a + distance <= b` wherever `op` runs, by the ranges of both or by the condition of an enclosing `If`. Null
/// stands for 0.
bool is_at_most(const ir::Value* a, int64_t distance, const ir::Value* b, const ir::Op& op, ir::ScalarAnalysis& facts);

}  // namespace tile2cu::transforms
