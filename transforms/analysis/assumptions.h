// Facts that a pass needs: proved if possible, else left for the launcher to check.
#pragma once

#include "ir/analysis/scalars.h"
#include "ir/builder.h"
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
  using Needs = llvm::SmallVector<Multiple>;

  Assumptions(Kernel& kernel, const Plan& plan)
      : kernel_(kernel), allowed_(plan.may_assume || plan.keeps_ranges), may_align_(plan.may_assume) {}

  const Kernel& kernel() const { return kernel_; }

  /// What must be tested of values that the launcher knows for all `multiples` to hold; none if no such test would do.
  /// The answer is the same in every variant.
  std::optional<Needs> tests_for(llvm::ArrayRef<Multiple> multiples);
  /// The first for which there are no tests, or null.
  const Multiple* first_unmet(llvm::ArrayRef<Multiple> multiples);
  /// Whether they hold, or this variant can leave them to the launcher.
  bool can_assume(llvm::ArrayRef<Multiple> multiples);
  /// Leaves them to the launcher for the sake of `access`. Needs `can_assume`.
  void assume(llvm::ArrayRef<Multiple> multiples, const Op& access);

  // These assume what they cannot prove, if the variant allows it.
  bool require_range(Value* value, int64_t lowest, int64_t highest);
  /// Of a float parameter.
  bool require_moderate(Value* value);
  /// That it is not negative, by way of its parts where the launcher does not know the whole.
  bool require_natural(Value* value, int depth = 0);

  /// Whether the launcher can safely compute the value.
  bool is_known_at_launch(const Value* value);
  /// The value as the launcher computes it.
  Value* on_host(Value* value);
  /// Whether all `tests` hold, as the launcher computes it; null if there are none.
  Value* condition_on_host(llvm::ArrayRef<Multiple> tests);

 private:
  bool reduce(const Multiple& multiple, Needs& needed, int depth);
  bool reduce_product(const Multiple& multiple, Needs& needed, int depth);
  void record(Value* value, const Promise& promise, std::string array = {});

  Kernel& kernel_;
  bool allowed_, may_align_;
  llvm::DenseMap<const Value*, bool> known_at_launch_;
};

/// Adds those that are new, and sharpens the others.
void add_tests(Assumptions::Needs& tests, llvm::ArrayRef<Multiple> more);
/// Whether all `tests` hold of what `value_for` gives for their values; null if there are none.
Value* condition_for(llvm::ArrayRef<Multiple> tests, Builder& builder, llvm::function_ref<Value*(Value*)> value_for);
/// `a && b`, where null stands for true.
Value* conjunction(Builder& builder, Value* a, Value* b);

/// Whether two scalars are computed alike, in one kernel or in the launchers of two of its variants.
bool same_expression(const Value* a, const Value* b);

}  // namespace tile2cu::transforms
