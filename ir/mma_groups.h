// Products without tensor cores that run in one loop over K, and so read a common operand once.
#pragma once

#include "ir/op.h"

namespace tile2cu::ir {

/// The position of an operand that two products without tensor cores have in common, if their shapes and types agree.
std::optional<unsigned> common_operand(const Op& a, const Op& b);

/// The group that `op` belongs to, in order: products that share an operand with the first, need nothing of each other,
/// and have only views and constants between them. Those that read the same interleaved vectors may also continue each
/// other's sums. Any other operation is alone.
llvm::SmallVector<Op*, 2> mma_group_of(Op& op);

}  // namespace tile2cu::ir
