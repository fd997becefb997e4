// Takes work that competes with the tensor cores out of the loops of products. Running sums of rows are combined across
// lanes after the loop.
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/analysis/scalars.h"
#include "ir/analysis/signs.h"
#include "ir/builder.h"
#include "transforms/cost/budget.h"
#include "transforms/layout/inference.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// The sum along the rows of a matrix that makes `value`, if nothing else needs it.
Op* row_sum(const Value* value, const Op& loop) {
  Op* sum = defined_by(value, OpKind::Reduce);
  if (!sum || sum->parent() != &loop || sum->result_count() != 1 || value->uses().size() != 1 ||
      value->type.rank() != 2 || sum->as<Reduction>().axis != 1 || !sum->as<Reduction>().commutative ||
      sum->operand(0)->shape()[1] % 8 != 0)
    return nullptr;
  const Op* step = sole_step_of(*sum);
  return step && step->is(Math::Add) && step->as<Arithmetic>().has_default_modes() ? sum : nullptr;
}

Value* sum_along(Builder& builder, Value* tile, int axis) {
  return tile->shape()[axis] == 1 ? tile : builder.reduce(tile, axis, Math::Add);
}

/// Terms of one sign cannot cancel, and a factor from 0 to 1 neither turns a sign nor makes NaN of a lane's zero.
bool is_safe_to_regroup(const Value* start, const Value* terms, const Value* factor) {
  const Signs scale = factor ? signs_of(factor) : Signs{false, true, false};
  return (signs_of(start) | signs_of(terms)).is_one_sided() && !scale.may_be_negative && !scale.may_be_large;
}

/// `total = total * scale + sum(rows)` with a total for each of the lanes that share a row.
void defer_sum(const Kernel& kernel, Op& loop, unsigned index, llvm::function_ref<Layout(const Op&)> layout_of) {
  const IterArg iter_arg = carried(loop, index);
  Op* update = defined_by(iter_arg.next_value(), Math::Add);
  if (!update || iter_arg.argument->element() != Scalar::F32 || iter_arg.argument->uses().size() != 1 ||
      update->result()->uses().size() != 1)
    return;
  const unsigned side = row_sum(update->operand(1), loop) ? 1 : 0;
  Op* sum = row_sum(update->operand(side), loop);
  Value* before = update->operand(1 - side);
  const Use use = iter_arg.argument->uses()[0];
  const bool is_scaled = use.user == before->op() && use.user->is(Math::Mul) && before->uses().size() == 1;
  if (!sum || sum->result()->type != iter_arg.argument->type || (before != iter_arg.argument && !is_scaled)) return;
  Value* factor = is_scaled ? use.user->operand(1 - use.index) : nullptr;
  if (!update->as<Arithmetic>().has_default_modes() ||
      (!kernel.may_regroup_sums() && !is_safe_to_regroup(iter_arg.initial_value(), sum->operand(0), factor)))
    return;

  const Shape& shape = sum->operand(0)->shape();
  const Layout layout = layout_of(*sum);
  const int64_t lanes = layout.extent(1, Owner::Lane);
  const int64_t run =
      lanes > 1 && layout.digits(1).front().owner == Owner::Register ? layout.digits(1).front().extent : 1;
  if (lanes < 2 || shape[1] % (lanes * run) != 0) return;
  const Type type{Scalar::F32, {shape[0], lanes}};
  Builder builder(&loop);
  Value* zero = builder.zero(type);
  Value* is_first = builder.math(Math::Equal, builder.coordinate(type.shape, 1), 0);
  Value* shares = add_carried(
      loop, is_zero(iter_arg.initial_value()) ? zero : builder.select(is_first, iter_arg.initial_value(), zero));
  const std::string name = iter_arg.argument->name + "_by_lane";
  builder = Builder(sum);
  Value* runs = builder.reshape(sum->operand(0), {shape[0], shape[1] / (lanes * run), lanes, run});
  Value* by_lane = builder.reshape(builder.permute(runs, {0, 2, 1, 3}), {shape[0], lanes, shape[1] / lanes});
  Value* added = builder.reshape(sum_along(builder, by_lane, 2), type.shape);
  builder = Builder(update);
  Value* scaled = factor ? builder.math(use.user->as<Arithmetic>(), {shares, factor}) : shares;
  Value* next = builder.math(update->as<Arithmetic>(), {scaled, added});
  loop.region().yield()->add_operand(next);
  shares->name = next->name = loop.results().back()->name = name;

  builder = Builder::after(&loop);
  builder.location = update->location;
  Value* total = sum_along(builder, loop.results().back(), 1);
  total->name = iter_arg.result->name;
  iter_arg.result->replace_uses_with(total);
}

}  // namespace

void sink_reductions(Kernel& kernel, const Plan& plan) {
  // Those that the tiles would get as they are, found when the first sum asks.
  std::optional<WantedLayouts> layouts;
  const auto layout_of = [&](const Op& sum) {
    Assumptions facts(kernel, plan);
    if (!layouts || !layouts->operations.contains(&sum)) layouts = infer_layouts(kernel, plan, facts);
    return layouts->operations.at(&sum);
  };
  bool has_float_sums = llvm::any_of(collect(kernel.body, OpKind::Atomic), [](const Op* op) {
    return op->result_count() && op->result()->element().is_floating();
  });
  for (Op* loop : collect(kernel.body, OpKind::For)) {
    const std::vector<Op*> body = loop->region().ops();
    const auto holds_whole_rows = [](const Op* op) {
      return is_on_tensor_cores(*op) && op->as<MmaAttributes>().column_warps == 1;
    };
    if (llvm::none_of(body, holds_whole_rows)) continue;
    for (unsigned i = 0, count = loop->result_count(); i < count; ++i) defer_sum(kernel, *loop, i, layout_of);
    has_float_sums |= !collect(loop->region(), OpKind::Reduce).empty();
  }
  if (kernel.may_regroup_sums() && !has_float_sums)
    reject_hint(kernel, "regroup_sums", "the kernel has neither float atomics nor sums of rows in a loop of products");
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
