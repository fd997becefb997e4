// Lets the first side of a branch rely on a grid so narrow that positions fit 32 bits. A launcher's check of that would
// cost a kernel a second variant.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "ir/analysis/scalars.h"
#include "ir/builder.h"
#include "transforms/plan.h"

namespace tile2cu::transforms {

class NarrowGrid {
 public:
  /// Finds the widest grid that helps `accesses`. A variant with checks of its own needs none of this.
  NarrowGrid(Kernel& kernel, const Plan& plan, llvm::ArrayRef<Op*> accesses);

  bool helps(const Op& access) const;
  /// Whether the grid is that narrow.
  Value* condition(Builder& builder) const;
  /// Promises what the condition says of the origins of `access`.
  void rely(Op& access) const;

 private:
  void record_ranges(const Value* origin, ScalarAnalysis& facts);
  Value* promised(Value* value, Builder& builder) const;

  int64_t width_ = 0;
  /// Of the origins that gain, and of their parts.
  llvm::DenseMap<const Value*, Promise> ranges_;
};

}  // namespace tile2cu::transforms
