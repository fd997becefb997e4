// Calls of the function of a reduction or a scan.
#pragma once

#include "codegen/frame.h"

namespace tile2cu::codegen {

/// One scalar for each tile that is combined.
using Tuple = llvm::SmallVector<Expr, 2>;

/// Whether the function could fault, hang or fail an assertion on the values in padding.
bool needs_real_elements(const Op& combination);

/// `targets = f(earlier, later)`.
void write_combiner(Frame& frame, const Op& combination, const Tuple& targets, const Tuple& earlier,
                    const Tuple& later);

}  // namespace tile2cu::codegen
