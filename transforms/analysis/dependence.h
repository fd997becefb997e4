// Forward slices: the values that may differ when some others do.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include "ir/analysis/slices.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

class Dependence {
 public:
  Dependence(const Block& scope, llvm::ArrayRef<Value*> sources);

  bool contains(const Value* value) const { return values_.contains(value); }
  /// Whether the course of a branch or a loop may differ.
  bool steers(const Op& control) const;

 private:
  llvm::DenseSet<const Value*> values_;
};

}  // namespace tile2cu::transforms
