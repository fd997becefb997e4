// Uses what is known of a sort's keys. A running `top_k` joins its last result, which is in order, with new elements:
// only those that beat the worst so far need a look. And a long line of keys of few bits is ranked by counting.
//
//   %all = concatenate %best, %new                  %top, %at = merge axis=1 %best, %new
//   %top, %at = sort axis=1 descending %all    ->
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/bit.h>

#include "ir/builder.h"
#include "ir/roles.h"
#include "ir/sorting.h"
#include "transforms/analysis/tile_ranges.h"
#include "transforms/layout/sort.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// `assumed` are carried values that descend if all that the loop gives them does.
bool descends(const Value* tile, int axis, llvm::DenseSet<const Value*>& assumed) {
  if (tile->shape()[axis] == 1 || constant_of(tile) || !assumed.insert(tile).second) return true;
  const auto holds = [&](const Value* other) { return descends(other, axis, assumed); };
  if (const auto iter_arg = carried(tile)) return holds(iter_arg->initial_value()) && holds(iter_arg->next_value());
  const Op* op = tile->op();
  if (!op) return false;
  if (op->is(OpKind::If))
    return llvm::all_of(op->regions(), [&](const auto& side) { return holds(side->yield()->operand(tile->index())); });
  if (op->is(OpKind::Broadcast)) return op->operand(0)->type.is_scalar() || holds(op->operand(0));
  if (op->is(OpKind::Merge)) return tile->index() == 0 && op->as<Merging>().axis == axis;
  return op->is(OpKind::Sort) && tile->index() == 0 && op->as<Ordering>().descending && op->as<Ordering>().axis == axis;
}

/// The product that `tile` is made of element by element, if any.
const Op* product_behind(const Value* tile, int steps = 8) {
  const Op* op = tile->op();
  if (!op || is_on_tensor_cores(*op)) return op;
  for (const Value* operand : op->is(OpKind::Elementwise) && steps > 0 ? op->operands() : llvm::ArrayRef<Value*>()) {
    if (const Op* product = operand->shape() == tile->shape() ? product_behind(operand, steps - 1) : nullptr)
      return product;
  }
  return nullptr;
}

void merge_if_running(const Kernel& kernel, Op& sort) {
  const int axis = sort.as<Ordering>().axis;
  const Op* join = defined_by(sort.operand(0), OpKind::Concatenate);
  if (!join || join->as<Axis>().axis != axis || !sort.as<Ordering>().descending) return;
  for (const int sorted : {0, 1}) {
    const Value *list = join->operand(sorted), *others = join->operand(1 - sorted);
    llvm::DenseSet<const Value*> assumed;
    // Without a loop, no list has had the time to become hard to beat.
    if (list->type != sort.result()->type || !descends(list, axis, assumed) ||
        llvm::none_of(assumed, [](const Value* value) { return carried(value).has_value(); }))
      continue;
    const int64_t kept = list->shape()[axis];
    Layout layout = merge_layout(others->type, axis, warps_at(kernel, sort));
    if (const Op* product = product_behind(others)) {
      const auto& mma = product->as<MmaAttributes>();
      const Layout sums = mma.atom->accumulator_layout(others->shape(), mma.row_warps, mma.column_warps);
      if (can_merge(sums, axis, kept)) layout = sums;
    }
    if (!can_merge(layout, axis, kept)) return;
    const Op* merge = Builder(&sort).create(
        OpKind::Merge, join->operands(), {sort.result(0)->type, sort.result(1)->type}, Merging{axis, sorted, layout});
    for (Value* result : sort.results())
      result->replace_uses_with(&merge->result(result->index())->describe_as(*result));
    return;
  }
}

bool may_rank_by_radix(const Kernel& kernel, const Op& sort) {
  // Below that, clearing and adding up the counters costs more than a network.
  constexpr int64_t kShortestLine = 512, kMostKeys = 64, kMostWarps = 16;
  const Type& type = sort.operand(0)->type;
  const int64_t length = type.shape[sort.as<Ordering>().axis], warps = warps_at(kernel, sort);
  return type.element.is_integer() && type == sort.result()->type && length == type.size() && length >= kShortestLine &&
         warps <= kMostWarps && length <= kMostKeys * kWarpSize * warps;
}

}  // namespace

void choose_selections(Kernel& kernel, const Plan& /*plan*/) {
  constexpr int kMostBits = 8;
  const std::vector<Op*> sorts = collect(kernel.body, OpKind::Sort);
  if (sorts.empty()) return;
  std::optional<TileRanges> ranges;
  for (Op* sort : sorts) {
    if (!gives_positions(*sort) || !may_rank_by_radix(kernel, *sort)) continue;
    if (!ranges) ranges.emplace(kernel.body);
    const Range keys = ranges->of(sort->operand(0));
    if (keys.high - keys.low >= 1 << kMostBits) continue;
    sort->as<Ordering>().key_bits = std::max(llvm::bit_width(static_cast<unsigned>(keys.high - keys.low)), 1);
    sort->as<Ordering>().lowest_key = static_cast<int64_t>(keys.low);
  }
  for (Op* sort : sorts) {
    if (gives_positions(*sort)) merge_if_running(kernel, *sort);
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
