#include "ir/analysis/slices.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/analysis/scalars.h"
#include "ir/builder.h"

namespace tile2cu::ir {
namespace {

/// The operation that gives `value`, as a result or to its region; null for a parameter.
const Op* owner_of(const Value* value) { return value->op() ? value->op() : value->block()->parent(); }

}  // namespace

llvm::ArrayRef<Value*> steering_values(const Op& control) {
  if (control.is(OpKind::Loop)) return control.region().yield()->operands().take_back();
  return control.operands().take_front(control.is(OpKind::For) ? kLoopBounds : 1);
}

Values inputs_of(const Value* value) {
  const Op* op = owner_of(value);
  if (!op) return {};
  Values inputs(is_loop(*op) ? steering_values(*op) : op->operands());
  if (const auto iter_arg = carried(value)) {
    inputs.append({iter_arg->initial_value(), iter_arg->next_value()});
  } else if (value->op()) {
    for (const auto& region : op->regions()) {
      const auto given = region->yield()->operands();
      llvm::append_range(inputs, op->is(OpKind::If) ? given.slice(value->index(), 1) : given);
    }
  }
  llvm::erase(inputs, nullptr);
  return inputs;
}

Slice::Slice(llvm::ArrayRef<Value*> roots, const Block* scope, llvm::function_ref<bool(const Value*)> is_leaf) {
  llvm::SmallDenseSet<const Value*, 16> entered;
  // Each value comes up twice: to be entered, and when its inputs are done.
  llvm::SmallVector<std::pair<Value*, bool>> work;
  for (Value* root : llvm::reverse(roots)) work.emplace_back(root, false);
  while (!work.empty()) {
    const auto [value, is_done] = work.pop_back_val();
    if (is_done) values_.insert(value);
    if (!value || (scope && !scope->contains(value->block())) || !entered.insert(value).second) continue;
    work.emplace_back(value, true);
    const Values inputs = is_leaf && is_leaf(value) ? Values() : inputs_of(value);
    for (Value* input : llvm::reverse(inputs)) work.emplace_back(input, false);
  }
}

Sources Slice::sources() const {
  Sources sources;
  for (const Value* value : values_) {
    const Op* op = owner_of(value);
    if (!op) continue;
    if (Op* loop = loop_of_index(value)) {
      sources.loops.insert(loop);
      sources.block |= loop->as<LoopHints>().walks_grid;
    } else if (op->is(OpKind::If) || is_loop(*op)) {
      sources.control = true;
    } else {
      sources.block |= op->is(OpKind::BlockId);
      sources.coordinates |= op->is(OpKind::Iota);
      sources.memory |= !is_pure(*op) || value->storage == Storage::Shared;
    }
  }
  return sources;
}

llvm::DenseSet<const Value*> coordinate_functions(const Block& block) {
  llvm::DenseSet<const Value*> tiles;
  const auto is_known = [&](const Value* value) { return value->type.is_scalar() || tiles.contains(value); };
  walk(block, [&](const Op& op) {
    const bool is_function = op.is(OpKind::Iota) || op.is(OpKind::Elementwise) || is_view(op);
    if (is_function && !op.result()->type.is_scalar() && llvm::all_of(op.operands(), is_known))
      tiles.insert(op.result());
  });
  return tiles;
}

bool is_constant_once_unrolled(llvm::ArrayRef<Value*> scalars) {
  return llvm::all_of(Slice(scalars).values(), [](const Value* value) {
    const Op* op = owner_of(value);
    if (!op || !value->type.is_scalar()) return false;
    if (!is_loop(*op)) {
      return llvm::is_contained({OpKind::Constant, OpKind::Elementwise, OpKind::Pick, OpKind::Assume, OpKind::If},
                                op->kind);
    }
    const int asked = op->as<LoopHints>().unroll.value_or(1);
    return asked == 0 || asked >= trip_count(*op).value_or(INT64_MAX);
  });
}

}  // namespace tile2cu::ir
