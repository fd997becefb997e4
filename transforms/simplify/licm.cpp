// Moves the arithmetic that makes a product's operand out of the loops that do not change it, so that staging writes it
// to shared memory once.
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

class Hoister {
 public:
  explicit Hoister(Op& loop) : loop_(loop) {}

  bool is_invariant(const Value* value) {
    if (!loop_.region().contains(value->block())) return true;
    if (const auto known = known_.find(value); known != known_.end()) return known->second;
    const Op* op = value->op();
    // The loop may not run, and a window's offsets then mean nothing.
    const bool may_move =
        op && is_pure(*op) && !op->is(OpKind::Gather) && !may_trap(*op) &&
        (!op->is(OpKind::Window) ||
         llvm::all_of(op->operands().drop_front(), [](const Value* offset) { return integer_of(offset).has_value(); }));
    const bool holds = may_move && llvm::all_of(op->operands(), [&](const Value* part) { return is_invariant(part); });
    return known_[value] = holds;
  }

  void hoist(Value* value) {
    if (!loop_.region().contains(value->block())) return;
    for (Value* operand : value->op()->operands()) hoist(operand);
    value->op()->move_before(&loop_);
  }

 private:
  Op& loop_;
  llvm::DenseMap<const Value*, bool> known_;
};

}  // namespace

void hoist_operands(Kernel& kernel, const Plan& /*plan*/) {
  for (const Op* product : collect(kernel.body, OpKind::Mma)) {
    for (Value* operand : product->operands().take_front(2)) {
      Value* tile = trace_axes(operand).tile;
      while (defined_by(tile, OpKind::Elementwise) && tile->op()->parent() && is_loop(*tile->op()->parent())) {
        Hoister hoister(*tile->op()->parent());
        if (!hoister.is_invariant(tile)) break;
        hoister.hoist(tile);
      }
    }
  }
}

}  // namespace tile2cu::transforms
