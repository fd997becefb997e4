// The layout that each tile would best have.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "transforms/analysis/assumptions.h"
#include "transforms/layout/flow.h"

namespace tile2cu::transforms {

struct WantedLayouts {
  /// Covers every tile that is not recomputed.
  llvm::DenseMap<const Value*, Layout> tiles;
  /// Those in which accesses, calls, reductions and scans run.
  llvm::DenseMap<const Op*, Layout> operations;
};

/// The cheapest that it finds, with the conversions between them counted.
WantedLayouts infer_layouts(const Kernel& kernel, const Plan& plan, Assumptions& facts);

}  // namespace tile2cu::transforms
