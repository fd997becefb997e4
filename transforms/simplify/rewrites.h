// The rules that replace one pure operation by something simpler, with the same bits.
#pragma once

#include "ir/analysis/scalars.h"

namespace tile2cu::transforms {

/// The first rule's value for the result of `op`, built before it; null if none applies.
ir::Value* rewrite(ir::Op& op, ir::ScalarAnalysis& facts);

}  // namespace tile2cu::transforms
