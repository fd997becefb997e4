#include "transforms/simplify/dce.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"
#include "transforms/analysis/dependence.h"

namespace tile2cu::transforms {
namespace {

class Liveness {
 public:
  /// It follows no value out of `scope`, so its cost does not grow with the rest of the kernel.
  Liveness(llvm::ArrayRef<Op*> scope, llvm::function_ref<bool(const Op&)> is_needed)
      : block_(scope.front()->block()), scope_(scope.begin(), scope.end()) {
    const auto visit = [&](Op& op) {
      if (is_needed(op)) add(&op);
    };
    for (Op* op : scope) {
      visit(*op);
      for (const auto& region : op->regions()) walk(*region, visit);
      for (Value* result : op->results()) {
        if (llvm::any_of(result->uses(), [&](const Use& use) { return !is_inside(use.user); })) need(result);
      }
    }
    propagate();
  }

  bool contains(const Op* op) const { return ops_.contains(op) || op->is(OpKind::Yield); }
  bool contains(const Value* value) const { return values_.contains(value); }

 private:
  bool is_inside(Op* op) const { return op && scope_.contains(op->ancestor_in(block_)); }

  void add(Op* op) {
    if (!is_inside(op) || !ops_.insert(op).second) return;
    add(op->parent());
    need(is_loop(*op) ? steering_values(*op) : op->operands());
    if (is_combination(*op)) need(op->region().yield()->operands());
  }

  void propagate() {
    while (!work_.empty()) {
      const Value* value = work_.pop_back_val();
      if (!is_inside(value->op() ? value->op() : value->block()->parent())) continue;
      add(value->op());
      if (const auto iter_arg = carried(value)) {
        need({iter_arg->initial_value(), iter_arg->next_value(), iter_arg->argument, iter_arg->result});
      } else if (const Op* branch = defined_by(value, OpKind::If)) {
        for (const auto& region : branch->regions()) need(region->yield()->operand(value->index()));
      }
    }
  }

  void need(llvm::ArrayRef<Value*> values) {
    for (Value* value : values) {
      if (value && values_.insert(value).second) work_.push_back(value);
    }
  }

  const Block* block_;
  llvm::DenseSet<const Op*> scope_, ops_;
  llvm::DenseSet<const Value*> values_;
  Values work_;
};

/// Last first, so that erasing one leaves the positions of the others.
llvm::SmallVector<unsigned> dead_results(const Op& op, const Liveness& live) {
  llvm::SmallVector<unsigned> dead;
  if (!op.is(OpKind::If) && !is_loop(op)) return dead;
  for (unsigned i = op.result_count(); i-- > 0;) {
    if (!live.contains(op.result(i))) dead.push_back(i);
  }
  return dead;
}

void cut_uses(llvm::ArrayRef<Op*> ops, const Liveness& live) {
  for (Op* op : ops) {
    if (!live.contains(op)) {
      op->set_operands({});
      for (const auto& region : op->regions()) walk(*region, [](Op& inner) { inner.set_operands({}); });
      continue;
    }
    for (const unsigned i : dead_results(*op, live)) {
      if (is_loop(*op)) op->erase_operand(carried(*op, i).initial.index);
      for (const auto& region : op->regions()) region->yield()->erase_operand(i);
    }
    for (const auto& region : op->regions()) cut_uses(region->ops(), live);
  }
}

void sweep(llvm::ArrayRef<Op*> ops, const Liveness& live) {
  for (Op* op : ops) {
    if (!live.contains(op)) {
      op->erase();
      continue;
    }
    for (const auto& region : op->regions()) sweep(region->ops(), live);
    for (const unsigned i : dead_results(*op, live)) {
      if (is_loop(*op)) op->region().erase_argument(i + op->is(OpKind::For));
      op->erase_result(i);
    }
  }
}

}  // namespace

void remove_dead_code(llvm::ArrayRef<Op*> ops, llvm::function_ref<bool(const Op&)> is_needed) {
  if (ops.empty()) return;
  const Liveness live(ops, is_needed);
  cut_uses(ops, live);
  sweep(ops, live);
}

void remove_dead_code(Block& block, llvm::function_ref<bool(const Op&)> is_needed) {
  remove_dead_code(block.ops(), is_needed);
}

}  // namespace tile2cu::transforms
