// Where the blocks of a product kernel have the more to do the later they lie along an axis of the grid, as under a
// causal mask, that axis is walked backwards. The short blocks then come last, and fill the multiprocessors as they
// fall idle.
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// The axis of a block's position with which `value` grows, judged by its form alone.
std::optional<int> grows_with(const Value* value, int depth = 0) {
  constexpr int kSearchDepth = 10;
  const Op* op = value->op();
  if (op && op->is(OpKind::BlockId)) return op->as<Axis>().axis;
  if (!op || depth > kSearchDepth) return std::nullopt;
  const bool with_both = op->is(Math::Add) || op->is(Math::Mul) || op->is(Math::Min) || op->is(Math::Max);
  const bool with_first = with_both || op->is(Math::Sub) || op->is(Math::Div) || op->is(Math::CeilDiv) ||
                          op->is(Math::FloorDiv) || op->is(Math::Convert) || op->is(OpKind::Assume);
  const auto axis = with_first ? grows_with(op->operand(0), depth + 1) : std::nullopt;
  return axis || !with_both ? axis : grows_with(op->operand(1), depth + 1);
}

}  // namespace

void order_longest_first(Kernel& kernel, const Plan& /*plan*/) {
  std::optional<int> axis;
  for (const Op* loop : collect(kernel.body, OpKind::For)) {
    if (!axis && !collect(loop->region(), OpKind::Mma).empty() && !grows_with(loop->operand(0)))
      axis = grows_with(loop->operand(1));
  }
  if (!axis || blocks_communicate(kernel)) return;
  for (Op* id : collect(kernel.body, OpKind::BlockId)) {
    if (id->as<Axis>().axis != axis) continue;
    Builder builder(id);
    const auto number = [&](OpKind kind) {
      return builder.create(kind, {}, {Type{Scalar::U32}}, Axis{*axis})->result();
    };
    Value* last = builder.math(Math::Sub, number(OpKind::BlockCount), 1);
    Value* reversed = builder.math(Math::Sub, {last, number(OpKind::BlockId)});
    reversed->name = id->result()->name;
    reversed->promise = {1, 0, axis == 0 ? INT32_MAX - 1 : UINT16_MAX - 1};
    id->result()->replace_uses_with(reversed);
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
