#include "transforms/tile/narrow_grid.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "transforms/analysis/grid_width.h"

namespace tile2cu::transforms {
namespace {

/// The 64-bit arithmetic of views, which `narrow-indices` narrows if the ranges of its operands allow that.
bool is_view_arithmetic(const Value* value) {
  const Op* op = value->op();
  return op && value->element() == Scalar::I64 && value->name.empty() &&
         (op->is(Math::Add) || op->is(Math::Sub) || op->is(Math::Mul) ||
          (op->is(Math::Convert) && op->operand(0)->element().is_integer()));
}

}  // namespace

NarrowGrid::NarrowGrid(Kernel& kernel, const Plan& plan, llvm::ArrayRef<Op*> accesses) {
  if (!plan.may_assume || kernel.schedule.is_conditional()) return;
  const auto is_near = [](const Value* origin, ScalarAnalysis& facts) {
    constexpr int64_t kFarthest = int64_t{1} << 30;
    return facts.range(origin).within({-kFarthest, kFarthest});
  };
  Values origins;
  ScalarAnalysis in_any_grid;
  for (const Op* op : accesses) {
    const Access access = access_of(*op);
    for (const Dimension& dimension : access.dimensions) {
      const bool is_long = dimension.axis >= 0 && op->as<AccessAttributes>().shape[dimension.axis] > 1;
      // Beside one vector of one row, a 64-bit test costs less than the test of the grid.
      const bool is_tested = dimension.first || (dimension.end && is_long && access.dimensions.size() > 1);
      if (is_tested && !is_near(dimension.origin, in_any_grid)) origins.push_back(dimension.origin);
    }
  }
  if (origins.empty()) return;
  limit_grid_width(kernel, plan, [&](ScalarAnalysis& facts) {
    return llvm::count_if(origins, [&](const Value* origin) { return is_near(origin, facts); });
  });
  width_ = std::exchange(kernel.schedule.widest_grid, std::nullopt).value_or(0);
  ScalarAnalysis facts;
  for (const Value* origin : origins) {
    if (is_near(origin, facts)) record_ranges(origin, facts);
  }
  for (const Op* id : collect(kernel.body, OpKind::BlockId)) {
    if (id->as<Axis>().axis == 0) id->result()->promise.highest.reset();
  }
}

void NarrowGrid::record_ranges(const Value* origin, ScalarAnalysis& facts) {
  const Range range = facts.range(origin);
  if (constant_of(origin) || !range.fits(Scalar::I32)) return;
  const Promise promise{.lowest = static_cast<int64_t>(range.low), .highest = static_cast<int64_t>(range.high)};
  if (!ranges_.try_emplace(origin, promise).second || !is_view_arithmetic(origin)) return;
  for (const Value* part : origin->op()->operands()) record_ranges(part, facts);
}

bool NarrowGrid::helps(const Op& access) const {
  return width_ > 0 && llvm::any_of(access_of(access).dimensions,
                                    [&](const Dimension& dimension) { return ranges_.contains(dimension.origin); });
}

Value* NarrowGrid::condition(Builder& builder) const {
  Value* width = builder.create(OpKind::BlockCount, {}, {Type{Scalar::U32}}, Axis{0})->result();
  return builder.math(Math::LessEqual, width, width_);
}

void NarrowGrid::rely(Op& access) const {
  Access parts = access_of(access);
  Builder builder(&access);
  for (Dimension& dimension : parts.dimensions) dimension.origin = promised(dimension.origin, builder);
  set_access(access, parts);
}

Value* NarrowGrid::promised(Value* value, Builder& builder) const {
  const auto range = ranges_.find(value);
  if (range == ranges_.end()) return value;
  if (!is_view_arithmetic(value)) return builder.assume(value, range->second);
  const Op& op = *value->op();
  const Values parts = llvm::map_to_vector<4>(op.operands(), [&](Value* part) { return promised(part, builder); });
  Value* twin = builder.create(op.kind, parts, {value->type}, op.attributes)->result();
  twin->promise = value->promise;
  return twin;
}

}  // namespace tile2cu::transforms
