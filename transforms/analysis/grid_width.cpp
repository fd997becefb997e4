#include "transforms/analysis/grid_width.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/slices.h"

namespace tile2cu::transforms {

void limit_grid_width(Kernel& kernel, const Plan& plan, llvm::function_ref<int64_t(ScalarAnalysis&)> gain) {
  constexpr int64_t kNarrowest = int64_t{1} << 16, kWidest = int64_t{1} << 30;
  if (!plan.may_assume && !plan.keeps_ranges) return;
  const std::vector<Op*> ids = collect(kernel.body, OpKind::BlockId);
  const auto promise = [&](std::optional<int64_t> width) {
    for (const Op* id : ids) {
      if (id->as<Axis>().axis == 0) id->result()->promise.highest = width ? std::optional(*width - 1) : std::nullopt;
    }
  };
  const auto gain_at = [&](std::optional<int64_t> width) {
    promise(width);
    ScalarAnalysis facts;
    return gain(facts);
  };
  std::optional<int64_t>& width = kernel.schedule.widest_grid;
  if (const int64_t most = gain_at(kNarrowest); gain_at(width) < most) {
    width = width.value_or(kWidest);
    while (gain_at(width) < most) *width /= 2;
  }
  promise(width);
}

void keep_from_wrapping(Kernel& kernel, const Plan& plan, llvm::ArrayRef<Value*> positions) {
  if (positions.empty()) return;
  const Slice slice(positions);
  limit_grid_width(kernel, plan, [&](ScalarAnalysis& facts) {
    return llvm::count_if(slice.values(), [&](const Value* value) {
      return defined_by(value, OpKind::Elementwise) && value->element().is_integer() && facts.never_wraps(*value->op());
    });
  });
}

}  // namespace tile2cu::transforms
