// Facts that a pass needs: proved if possible, else left for the launcher to check.
#pragma once

#include "ir/analysis/scalars.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

/// `value`, times `factor` if there is one, is a multiple of `divisor`. A null value stands for 0.
struct Multiple {
  Value* value;
  int64_t divisor;
  Value* factor = nullptr;
};

class Assumptions : public ScalarAnalysis {
 public:
  Assumptions(Kernel& kernel, const Plan& plan) : kernel_(kernel), allowed_(plan.may_assume) {}

  /// Assumes nothing unless all can be had.
  bool require(llvm::ArrayRef<Multiple> multiples);
  /// The first that `require` would fail on, or null. Assumes nothing.
  const Multiple* first_unmet(llvm::ArrayRef<Multiple> multiples);
  bool require_range(Value* value, int64_t lowest, int64_t highest);
  /// Of a float parameter.
  bool require_moderate(Value* value);
  /// That it is not negative, by way of its parts where the launcher does not know the whole.
  bool require_natural(Value* value, int depth = 0);

  /// Whether the launcher can safely compute the value.
  bool is_known_at_launch(const Value* value);
  /// The value as the launcher computes it.
  Value* on_host(Value* value);

 private:
  using Needs = llvm::SmallVector<Multiple>;
  bool reduce(const Multiple& multiple, Needs& needed, int depth);
  bool reduce_product(const Multiple& multiple, Needs& needed, int depth);
  void record(Value* value, const Promise& promise);

  Kernel& kernel_;
  bool allowed_;
  llvm::DenseMap<const Value*, bool> known_at_launch_;
};

/// Whether two scalars are computed alike.
bool same_expression(const Value* a, const Value* b);

}  // namespace tile2cu::transforms
