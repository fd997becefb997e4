// Fills the time in which a block waits for others. A scan that does not need the answer moves ahead of the loop that
// polls, and so does a store to a shared array, which frees the registers of its tile. A look-back with little else to
// do pauses first: polls that come too early find nothing, and slow down the writes that they wait for.
//
//   loop { atomic load ... }            %sums = scan %x
//   %sums = scan %x               ->    loop { atomic load ... }
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "ir/analysis/effects.h"
#include "ir/analysis/slices.h"
#include "ir/builder.h"
#include "ir/schedule.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

/// Whether the loop ends on what other blocks write, and does nothing else to memory.
bool polls(const Kernel& kernel, const Op& loop) {
  const auto is_poll = [&](const Op* op) {
    return op && op->is(OpKind::Atomic) && !writes_global(*op) && !may_be_shared(kernel, op->operand(0));
  };
  bool only_polls = true;
  walk(loop.region(), [&](Op& op) { only_polls &= is_poll(&op) || op.is(OpKind::Check) || !has_effect(op); });
  return only_polls && llvm::any_of(Slice(steering_values(loop), &loop.region()).values(),
                                    [&](const Value* value) { return is_poll(value->op()); });
}

/// The loop, or the branches that hold little else.
Op& whole_wait(Op& loop) {
  Op* wait = &loop;
  const auto is_rest = [&](const Op* op) { return op == wait || op->is(OpKind::Yield) || is_pure(*op); };
  while (wait->parent() && wait->parent()->is(OpKind::If) && llvm::all_of(wait->block()->ops(), is_rest))
    wait = wait->parent();
  return *wait;
}

/// Whether each poll reads a run of addresses, which moves from one iteration to the next.
bool looks_back(const Op& loop) {
  return llvm::all_of(collect(loop.region(), OpKind::Atomic), [&](const Op* poll) {
    return llvm::any_of(access_of(*poll).dimensions, [&](const Dimension& each) {
      return each.axis >= 0 && each.origin && Slice(each.origin, &loop.region()).sources().control;
    });
  });
}

/// Whether the block has published something, and done no more than scans and arithmetic since.
bool has_just_published(const Op& wait) {
  const Op* op = wait.previous();
  while (op && (is_pure(*op) || is_combination(*op) || op->is(OpKind::Check))) op = op->previous();
  return op && op->is(OpKind::Atomic) && writes_global(*op);
}

class WaitFiller {
 public:
  explicit WaitFiller(Op& wait) : wait_(wait) {}

  void run() {
    for (Op* op : wait_.block()->ops()) {
      if (!wait_.is_before(*op)) continue;
      moved_.clear();
      if ((is_only_write(*op) || op->is(OpKind::Scan)) && gather(*op) && !takes_registers(*op)) {
        for (Op* each : moved_) each->move_before(&wait_);
      }
    }
  }

 private:
  bool is_late(Op& op) const {
    const Op* outer = op.ancestor_in(wait_.block());
    return outer && !outer->is_before(wait_);
  }

  /// Of a shared array that begins after the wait, and that nothing touches earlier.
  bool is_only_write(Op& op) const {
    Op* array = op.is(OpKind::Store) ? shared_array_of(op.operand(0)) : nullptr;
    if (!array || !is_late(*array) || escapes(array->result())) return false;
    bool is_first = true;
    walk(*wait_.block(), [&](Op& other) {
      if (is_access(other) && shared_array_of(other.operand(0)) == array)
        is_first &= !other.ancestor_in(wait_.block())->is_before(op);
    });
    return is_first;
  }

  /// Lists `op` after what it needs. False if any of that has to stay.
  bool gather(Op& op) {
    for (const Value* operand : op.operands()) {
      Op* source = operand ? operand->op() : nullptr;
      if (!source || !is_late(*source) || moved_.contains(source)) continue;
      const bool is_free =
          (is_pure(*source) && !may_trap(*source)) || source->is(OpKind::SharedArray) || source->is(OpKind::Scan);
      if (!is_free || !gather(*source)) return false;
    }
    bool is_closed = true;
    for (const auto& region : op.regions()) {
      walk(*region, [&](Op& inner) {
        is_closed &= !has_effect(inner) && !is_access(inner) && !may_trap(inner);
        for (const Value* operand : inner.operands())
          is_closed &= !operand || !operand->op() || region->contains(operand->block()) || !is_late(*operand->op());
      });
    }
    if (is_closed) moved_.insert(&op);
    return is_closed;
  }

  /// Whether more bytes of tiles would be held across the wait.
  bool takes_registers(const Op& last) const {
    const auto stays = [&](const Use& use) { return !moved_.contains(use.user) && is_late(*use.user); };
    llvm::SmallSetVector<const Value*, 8> freed;
    int64_t bytes = 0;
    for (const Op* op : moved_) {
      for (const Value* result : op->results()) {
        if (!result->type.is_scalar() && llvm::any_of(result->uses(), stays)) bytes += result->type.bytes();
      }
      for (const Value* operand : op->operands()) {
        // What is made from a mask is made again after the wait, and so frees nothing.
        const bool is_held = operand && !operand->type.is_scalar() && !moved_.contains(operand->op()) &&
                             (last.is(OpKind::Store) || !defined_by(operand, OpKind::Elementwise));
        if (is_held && llvm::none_of(operand->uses(), stays) && freed.insert(operand)) bytes -= operand->type.bytes();
      }
    }
    return bytes > 0;
  }

  Op& wait_;
  llvm::SmallSetVector<Op*, 8> moved_;
};

}  // namespace

void fill_waits(Kernel& kernel, const Plan& /*plan*/) {
  for (Op* loop : collect(kernel.body, OpKind::Loop)) {
    if (!polls(kernel, *loop)) continue;
    Op& wait = whole_wait(*loop);
    WaitFiller(wait).run();
    loop->as<LoopHints>().pauses = looks_back(*loop) && has_just_published(wait);
  }
}

}  // namespace tile2cu::transforms
