// Applies the rewrite rules, shares equal operations, flattens control flow whose course is known, and removes dead
// code, until nothing changes.
//
//   %a = sub %y, 1                       %b = add %y, 4
//   %b = add %a, 5                       store data=%b
//   if true { store data=%b }
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/analysis/scalars.h"
#include "ir/builder.h"
#include "transforms/analysis/conditions.h"
#include "transforms/passes.h"
#include "transforms/simplify/cse.h"
#include "transforms/simplify/dce.h"
#include "transforms/simplify/rewrites.h"

namespace tile2cu::transforms {
namespace {

/// Whether all that a branch does is to choose among addresses, which are then better computed on both sides.
bool only_chooses_pointers(const Op& branch) {
  constexpr size_t kMostOperations = 16;
  const auto is_cheap = [](const Op* op) {
    return op->is(OpKind::Yield) || (is_pure(*op) && !may_trap(*op) && !op->result()->element().is_floating() &&
                                     !op->is(OpKind::Assume) && !op->is(OpKind::Gather) && !op->is(OpKind::Window));
  };
  const auto is_pointer_tile = [](const Value* value) {
    return value->element().is_pointer() && !value->type.is_scalar();
  };
  return branch.result_count() > 0 && llvm::all_of(branch.results(), is_pointer_tile) &&
         llvm::all_of(branch.regions(), [&](const auto& side) {
           return side->ops().size() <= kMostOperations && llvm::all_of(side->ops(), is_cheap);
         });
}

/// The `For` that is all a branch holds, if the other side gives what it starts with, and it would not run there.
Op* guarded_loop(const Op& branch) {
  Op* loop = branch.region(0).yield()->previous();
  const bool is_mirrored = defined_by(branch.operand(0), Math::Greater) != nullptr;
  const Op* test = defined_by(branch.operand(0), is_mirrored ? Math::Greater : Math::Less);
  const auto may_run_anyway = [&](const Op* op) {
    return op == loop || op->is(OpKind::Yield) || op->is(OpKind::Constant) ||
           (op->is(OpKind::Elementwise) && op->result()->type.is_scalar() && !may_trap(*op));
  };
  if (!test || !loop || !loop->is(OpKind::For) || branch.region(1).ops().size() > 1 ||
      !llvm::all_of(branch.region(0).ops(), may_run_anyway))
    return nullptr;
  const auto is_same = [](const Value* a, const Value* b) {
    return a == b || (integer_of(a) && a->type == b->type && integer_of(a) == integer_of(b));
  };
  const auto starts_with = [&](const Value* given, const Value* otherwise) {
    return given->op() == loop && is_same(carried(given)->initial_value(), otherwise);
  };
  const Op* least = defined_by(loop->operand(1), Math::Min);
  const auto ends = least ? least->operands() : loop->operands().slice(1, 1);
  const bool is_implied =
      is_same(test->operand(is_mirrored), loop->operand(0)) &&
      llvm::any_of(ends, [&](const Value* end) { return is_same(end, test->operand(!is_mirrored)); });
  return is_implied &&
                 llvm::equal(branch.region(0).yield()->operands(), branch.region(1).yield()->operands(), starts_with)
             ? loop
             : nullptr;
}

class Simplifier {
 public:
  bool changed = false;

  void run(Block& block) {
    available_.in_scope([&] {
      for (Op* op : block.ops()) visit(*op);
    });
  }

 private:
  void visit(Op& op) {
    if (!op.regions().empty() && can_share(op)) return replace(op.result(), available_.find_or_add(op));
    for (const auto& region : op.regions()) run(*region);
    if (op.is(OpKind::If)) return simplify_branch(op);
    if (is_loop(op)) return simplify_loop(op);
    if (!is_pure(op) || op.result()->uses().empty()) return;
    Value* simpler = rewrite(op, facts_);
    replace(op.result(), simpler ? simpler : available_.find_or_add(op));
  }

  void replace(Value* value, Value* with) {
    if (value->uses().empty() || value == with) return;
    if (with->name.empty() && !constant_of(with)) with->name = value->name;
    value->replace_uses_with(with);
    changed = true;
  }

  /// Puts the operations of `region` in the place of `op`, whose results become what it yields.
  void inline_region(Op& op, Block& region) {
    move_out(region);
    for (Value* result : op.results()) replace(result, region.yield()->operand(result->index()));
    discard(op);
  }

  void discard(Op& op) {
    op.erase();
    facts_.forget();
    changed = true;
  }

  void simplify_branch(Op& op) {
    if (const auto known = integer_of(op.operand(0))) return inline_region(op, op.region(*known ? 0 : 1));
    if (guarded_loop(op)) return inline_region(op, op.region(0));
    const bool is_speculated = only_chooses_pointers(op);
    for (const auto& side : op.regions().take_front(is_speculated ? 2 : 0)) move_out(*side);
    for (Value* result : op.results()) {
      if (result->uses().empty()) continue;
      Value *a = op.region(0).yield()->operand(result->index()), *b = op.region(1).yield()->operand(result->index());
      for (Value* value : {a, b}) {
        if (defined_by(value, OpKind::Constant) && value->op()->parent() == &op) value->op()->move_before(&op);
      }
      const bool are_outside = a->block()->parent() != &op && b->block()->parent() != &op;
      if (a == b || (are_outside && (result->type.is_scalar() || is_speculated)))
        replace(result, Builder(&op).select(op.operand(0), a, b));
    }
  }

  /// A `break` keeps the old values, which matters only to what comes after the loop.
  void assume_next_iteration(const Op& loop, const IterArg& iter_arg) {
    if (!loop.is(OpKind::Loop) || !iter_arg.result->uses().empty()) return;
    while (defined_by(iter_arg.next_value(), Math::Select)) {
      Value* next = chosen_under(iter_arg.next_value(), {loop.region().yield()->operands().back(), true});
      if (!next) return;
      iter_arg.next.user->set_operand(iter_arg.next.index, next);
      changed = true;
    }
  }

  void simplify_loop(Op& op) {
    for (unsigned i = 0; i < op.result_count(); ++i) {
      const IterArg iter_arg = carried(op, i);
      assume_next_iteration(op, iter_arg);
      if (iter_arg.next_value() != iter_arg.argument && iter_arg.next_value() != iter_arg.initial_value()) continue;
      replace(iter_arg.argument, iter_arg.initial_value());
      replace(iter_arg.result, iter_arg.initial_value());
    }
    bool runs_once = op.is(OpKind::Loop) && integer_of(op.region().yield()->operands().back()) == 0;
    if (op.is(OpKind::For)) {
      const Range first = facts_.range(op.operand(0)), end = facts_.range(op.operand(1));
      if (first.low >= end.high) {
        for (Value* result : op.results()) replace(result, carried(result)->initial_value());
        return discard(op);
      }
      runs_once = first.high < end.low && first.low + facts_.range(op.operand(2)).low >= end.high;
      if (runs_once) replace(op.region().argument(0), op.operand(0));
    }
    if (!runs_once) return;
    for (unsigned i = 0; i < op.result_count(); ++i) replace(carried(op, i).argument, carried(op, i).initial_value());
    inline_region(op, op.region());
  }

  AvailableValues available_;
  ScalarAnalysis facts_;
};

}  // namespace

void simplify(Kernel& kernel, const Plan& /*plan*/) {
  constexpr int kMostRounds = 8;
  for (int round = 0; round < kMostRounds; ++round) {
    Simplifier simplifier;
    simplifier.run(kernel.body);
    remove_dead_code(kernel.body);
    if (!simplifier.changed) break;
  }
}

}  // namespace tile2cu::transforms
