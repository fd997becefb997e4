// Where the blocks of a product kernel have the more to do the later they lie along an axis of the grid, as under a
// causal mask, that axis is walked backwards. The short blocks then come last, and fill the multiprocessors as they
// fall idle.
//
//   %row = block_id                       %row = sub (sub block_count, 1), block_id
//   for 0, (add %row, 1), 1 { mma }       for 0, (add %row, 1), 1 { mma }
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/analysis/monotonicity.h"
#include "ir/builder.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// The first axis of the grid along which the loop grows longer.
std::optional<int> lengthening_axis(const Op& loop, llvm::ArrayRef<Op*> ids) {
  ScalarAnalysis facts;
  for (const int axis : {0, 1, 2}) {
    Values positions;
    for (const Op* id : ids) {
      if (id->as<Axis>().axis == axis) positions.push_back(id->result());
    }
    const Trend first = likely_trend(loop.operand(0), positions, facts),
                end = likely_trend(loop.operand(1), positions, facts);
    if ((first == Trend::Flat || first == Trend::Falling) && (end == Trend::Flat || end == Trend::Rising) &&
        first != end)
      return axis;
  }
  return std::nullopt;
}

}  // namespace

void order_longest_first(Kernel& kernel, const Plan& /*plan*/) {
  const std::vector<Op*> ids = collect(kernel.body, OpKind::BlockId);
  std::optional<int> axis;
  for (const Op* loop : collect(kernel.body, OpKind::For)) {
    if (!axis && !collect(loop->region(), OpKind::Mma).empty()) axis = lengthening_axis(*loop, ids);
  }
  if (!axis || blocks_communicate(kernel)) return;
  for (Op* id : ids) {
    if (id->as<Axis>().axis != axis) continue;
    Builder builder(id);
    const auto number = [&](OpKind kind) {
      return builder.create(kind, {}, {Type{Scalar::U32}}, Axis{*axis})->result();
    };
    Value* last = builder.math(Math::Sub, number(OpKind::BlockCount), 1);
    Value* reversed = builder.math(Math::Sub, {last, number(OpKind::BlockId)});
    reversed->name = id->result()->name;
    reversed->promise = {1, 0, static_cast<int64_t>(ScalarAnalysis().range(id->result()).high)};
    id->result()->replace_uses_with(reversed);
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
