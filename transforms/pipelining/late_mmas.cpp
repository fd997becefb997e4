#include "transforms/pipelining/late_mmas.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "ir/access.h"
#include "ir/analysis/effects.h"
#include "ir/tokens.h"
#include "transforms/cost/parameters.h"
#include "transforms/cost/registers.h"
#include "transforms/memory/buffers.h"
#include "transforms/memory/sum_chains.h"
#include "transforms/pipelining/holding.h"
#include "transforms/pipelining/iterations.h"
#include "transforms/pipelining/mma_order.h"

namespace tile2cu::transforms {
namespace {

/// Whether `sum` goes to nothing but an MMA that adds to it, maybe in an inner loop.
bool is_only_added_to(const Value* sum) {
  if (sum->uses().size() != 1 || sum->uses()[0].user->block() != sum->block()) return false;
  const Use use = sum->uses()[0];
  if (use.user->is(OpKind::For)) {
    const Value* inner = use.index < kLoopBounds ? nullptr : carried(*use.user, use.index - kLoopBounds).argument;
    return inner && inner->layout == sum->layout && is_in_flight(inner);
  }
  return stays_in_flight(*use.user) && use.index == 2 && use.user->result()->layout == sum->layout;
}

/// The value that carries a wait's result to the next iteration, if the sum can stay in flight on that way.
std::optional<IterArg> accumulator_of(const Value* result, Op& loop) {
  if (result->uses().size() != 1 || result->uses()[0].user != loop.region().yield()) return std::nullopt;
  const IterArg iter_arg = carried(loop, result->uses()[0].index);
  // Past a break in the chain the sum has other registers, and would be copied while it is in flight.
  const bool stays =
      iter_arg.argument->layout == result->layout && is_only_added_to(iter_arg.argument) && is_chained(iter_arg);
  return stays ? std::optional(iter_arg) : std::nullopt;
}

/// The operands of MMAs that change with each iteration.
struct HeldOperands {
  llvm::SetVector<const Queue*> queues;
  /// By threads or by cp.async.
  llvm::SetVector<Buffer*> filled, copied;
};

/// False if the operand cannot last through the next iteration.
bool hold(const Kernel& kernel, const Plan& plan, const Value* operand, const Op& loop, HeldOperands& held) {
  if (operand->storage != Storage::Shared) return false;
  Buffer& buffer = buffer_of(operand);
  const Op& tile = *slot_of(operand);
  if (buffer.is_resident || !loop.region().contains(tile.block())) return true;
  if (tile.parent() != &loop) return false;
  if (buffer.queue) {
    held.queues.insert(buffer.queue);
    return buffer.stages > 1 && may_hold_two(kernel, *buffer.queue) && !is_read_by_threads(kernel, *buffer.queue);
  }
  if (llvm::any_of(users_through_views(tile.result()), [](const Op* user) { return user->is(OpKind::CopyAsync); })) {
    held.copied.insert(&buffer);
    return buffer.stages >= kFewestStagesToHold;
  }
  held.filled.insert(&buffer);
  return plan.max_stages > 1;
}

class DependentMmas {
 public:
  DependentMmas(const Kernel& kernel, const Op& loop)
      : kernel_(kernel), loop_(loop), body_(loop.region()), ops_(body_.ops()) {
    ops_.pop_back();
  }

  OpSet find() {
    OpSet after_wait;
    for (const Op* op : ops_) {
      const bool follows = llvm::any_of(
          predecessors(*op), [&](const Op* other) { return after_wait.contains(other) || takes_sums(*other); });
      if (follows) after_wait.insert(op);
      if (follows && stays_in_flight(*op)) late_.insert(op);
    }
    if (late_.empty() || !llvm::all_of(ops_, [&](const Op* op) { return can_overlap_mma(*op); })) return {};
    for (size_t known = 0; std::exchange(known, late_.size()) < late_.size();) {
      for (const Op* op : ops_) {
        if (!late_.contains(op) && (must_be_late(*op) || (!after_wait.contains(op) && only_serves_late(*op))))
          late_.insert(op);
      }
    }
    const auto is_early_wait = [&](const Op* op) { return takes_sums(*op) && !late_.contains(op); };
    return llvm::any_of(ops_, is_early_wait) && is_legal() && has_registers() ? late_ : OpSet();
  }

 private:
  Op* in_body(Op* op) const { return op ? op->ancestor_in(&body_) : nullptr; }

  /// The operations of the body that use a buffer of the loop's own together with `op`.
  std::vector<Op*> sharers(const Op& op) const {
    std::vector<Op*> found;
    for (const Value* value : captured_by(op)) {
      if (value->storage != Storage::Shared || slot_of(value)->block() != &body_ || is_view(op)) continue;
      if (buffer_of(value).queue || buffer_of(value).is_resident) continue;
      for (Op* user : users_through_views(slot_of(value)->result())) found.push_back(in_body(user));
    }
    return found;
  }

  std::vector<Op*> predecessors(const Op& op) const {
    std::vector<Op*> found = sharers(op);
    for (const Value* value : captured_by(op)) found.push_back(in_body(value->op()));
    llvm::erase_if(found, [&](const Op* other) { return !other || !other->is_before(op); });
    return found;
  }

  bool is_late(const Value* value) const {
    if (value->block() != &body_) return false;
    const auto iter_arg = value->op() ? std::nullopt : carried(value);
    return late_.contains(iter_arg ? iter_arg->next_value()->op() : value->op());
  }

  bool has_late_user(const Value* value) const {
    return llvm::any_of(value->uses(), [&](const Use& use) { return late_.contains(in_body(use.user)); });
  }

  /// The operations that read the stage which a release frees, and their waits.
  std::vector<Op*> readers(const Op& release) const {
    std::vector<Op*> found;
    for (const Use& use : release.operand(0)->uses()) {
      if (!use.user->is(OpKind::Slot)) continue;
      for (Op* user : users_through_views(use.user->result())) found.push_back(in_body(user));
    }
    return found;
  }

  bool must_be_late(const Op& op) const {
    const auto is_late_op = [&](const Op* other) { return late_.contains(other); };
    if (llvm::any_of(captured_by(op), [&](const Value* value) { return is_late(value); })) return true;
    if (op.is(OpKind::QueueRelease)) return llvm::any_of(readers(op), is_late_op);
    // What is in flight is not handed over, and neither is a buffer.
    if (op.is(OpKind::Mma) && llvm::any_of(op.results(), [&](const Value* value) { return has_late_user(value); }))
      return true;
    return llvm::any_of(sharers(op), is_late_op);
  }

  /// Such an operation is late too, so that nothing is held for it.
  bool only_serves_late(const Op& op) const {
    const bool can_move = op.is(OpKind::QueueWait) || op.is(OpKind::ReadShared) || op.is(OpKind::Pack) ||
                          (is_pure(op) && !op.result()->type.is_scalar());
    return can_move && op.result_count() && llvm::all_of(op.result()->uses(), [&](const Use& use) {
             return late_.contains(in_body(use.user)) || use.user->is(OpKind::QueueRelease);
           });
  }

  bool is_legal() const {
    bool is_legal = loop_.is(OpKind::For) || !is_late(body_.yield()->operands().back());
    for (const Value* next : next_values(loop_)) is_legal &= next->op() || !is_late(next);
    walk(body_, [&](Op& op) {
      const bool is_late_op = late_.contains(in_body(&op));
      if (op.is(OpKind::QueueWait)) is_legal &= may_wait_late(kernel_, *op.as<QueueRef>().queue);
      if (!is_late_op) return;
      if (op.is(OpKind::QueueRelease)) {
        // One stage is being filled, and one that both stages of the loop read is held twice as long.
        const int held = late_.contains(in_body(op.operand(0)->op())) ? 1 : 2;
        is_legal &= op.as<QueueRef>().queue->stages > held;
      }
      const auto is_early = [&](Op* other) { return !late_.contains(in_body(other)); };
      is_legal &=
          !op.is(OpKind::CopyAsync) && !(is_access(op) && llvm::any_of(conflicts_in(kernel_, body_, op), is_early));
    });
    return is_legal;
  }

  /// All accumulators and all that is carried or handed over are live at once. ptxas serialises MMAs that spill.
  bool has_registers() const {
    llvm::SetVector<const Value*> live;
    live.insert_range(carried_arguments(loop_));
    live.insert_range(llvm::make_filter_range(captured_by(loop_), [&](const Value* value) {
      return llvm::any_of(value->uses(), [&](const Use& use) { return in_body(use.user); });
    }));
    for (const Op* op : ops_) {
      if (op->is(OpKind::Mma)) {
        const Value* start = op->operand(2);
        const bool is_in_place =
            defined_by(start, OpKind::Mma) || !start->op() || (is_late(start) && registers_of(*start));
        if (!is_in_place) live.insert(op->result());
      }
      for (const Value* value : late_.contains(op) ? captured_by(*op) : Values()) {
        while (!is_late(value) && value->op() && is_view(*value->op())) value = value->op()->operand(0);
        if (!is_late(value)) live.insert(value);
      }
    }
    int64_t registers = kScalarRegisters + kMmaHeadroom;
    for (const Value* value : live) registers += registers_of(*value);
    return registers <= registers_at(kernel_, loop_);
  }

  const Kernel& kernel_;
  const Op& loop_;
  const Block& body_;
  std::vector<Op*> ops_;
  OpSet late_;
};

}  // namespace

OpSet defer_last_wait(Kernel& kernel, const Plan& plan, Op& loop) {
  Op* wait = loop.region().yield()->previous();
  while (wait && (is_pure(*wait) || wait->is(OpKind::QueueRelease))) wait = wait->previous();
  if (plan.pinned.stages == 1 || !wait || !wait->is(OpKind::MmaWait) || tokens_of(*wait).empty()) return {};
  if (!llvm::all_of(wait->results(), [&](const Value* sum) { return accumulator_of(sum, loop).has_value(); }))
    return {};
  HeldOperands held;
  bool is_nested = false;
  for (const Op* mma : awaited_by(*wait)) {
    const auto can_hold = [&](const Value* operand) { return hold(kernel, plan, operand, loop, held); };
    if (!mma->as<MmaAttributes>().forms[0].group_rows || !llvm::all_of(mma->operands().take_front(2), can_hold))
      return {};
    is_nested |= mma->parent() != &loop;
  }
  const bool holds_any = !held.queues.empty() || !held.filled.empty() || !held.copied.empty();
  // The wait would come only after the inner loop of the next iteration.
  if (holds_any && is_nested) return {};

  Op* drain = Builder::after(&loop).create(OpKind::MmaWait, {}, {}, Pending{});
  drain->location = nullptr;
  while (wait->result_count()) {
    Value* sum = accumulator_of(wait->result(), loop)->result;
    sum->replace_uses_with(&drain->add_result(sum->type)->describe_as(*sum));
    drain->add_operand(sum);
    wait->result()->replace_uses_with(wait->operand(0));
    wait->erase_operand(0);
    wait->erase_result(0);
  }
  for (Value* token : wait->operands()) drain->add_operand(carry_out(token, *loop.block()));
  if (!holds_any) {
    wait->erase();
    return {};
  }

  for (Buffer* buffer : held.filled) buffer->stages = 2;
  OpSet late{wait};
  for (const Op* op = wait; op; op = op->next()) {
    if (op->is(OpKind::QueueRelease) && held.queues.contains(op->as<QueueRef>().queue)) late.insert(op);
  }
  return late;
}

OpSet defer_dependent_mmas(const Kernel& kernel, const Op& loop) { return DependentMmas(kernel, loop).find(); }

}  // namespace tile2cu::transforms
