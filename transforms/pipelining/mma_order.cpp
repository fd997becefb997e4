#include "transforms/pipelining/mma_order.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallPtrSet.h>

#include "ir/access.h"
#include "ir/analysis/effects.h"
#include "ir/roles.h"
#include "ir/tokens.h"
#include "transforms/cost/budget.h"
#include "transforms/cost/parameters.h"
#include "transforms/cost/registers.h"
#include "transforms/pipelining/holding.h"
#include "transforms/pipelining/iterations.h"

namespace tile2cu::transforms {
namespace {

bool holds_anywhere(const Op& op, llvm::function_ref<bool(const Op&)> holds) {
  bool found = holds(op);
  for (const auto& region : op.regions()) walk(*region, [&](const Op& inner) { found = found || holds(inner); });
  return found;
}

bool is_more_than_scalar(const Op& op) {
  return (has_effect(op) && !op.is(OpKind::Check)) ||
         llvm::any_of(op.results(), [](const Value* value) { return value->storage == Storage::Registers; });
}

bool fills(const Op& op, llvm::ArrayRef<Buffer*> buffers) {
  return holds_anywhere(op, [&](const Op& inner) {
    const Value* target = inner.is(OpKind::WriteShared) ? inner.operand(0)
                          : is_access(inner)            ? access_of(inner).shared
                                                        : nullptr;
    return target && llvm::is_contained(buffers, &buffer_of(target));
  });
}

bool is_on_queue_of(const Op& step, llvm::ArrayRef<Buffer*> buffers) {
  return llvm::any_of(buffers, [&](const Buffer* buffer) { return buffer->queue == step.as<QueueRef>().queue; });
}

class MmaOrder {
 public:
  MmaOrder(Kernel& kernel, Block& block) : kernel_(kernel), block_(block) {
    llvm::copy_if(block.ops(), std::back_inserter(mmas_), [](const Op* op) { return stays_in_flight(*op); });
  }

  void run(bool may_move) {
    if (mmas_.empty()) return;
    for (Op* mma : mmas_) mma->result()->uses().front().user->add_operand(token_of(*mma));
    if (!may_move) return;
    for (Op* mma : mmas_) chain(*mma);
    given_ = block_.ops();
    room_ = std::max(registers_at(kernel_, *mmas_.front()) - kMmaHeadroom, peak_registers(kernel_, block_));
    if (!arrange(Moves(mmas_.size(), Move::Both))) arrange(most_that_fit());
    merge_waits();
  }

 private:
  /// For each MMA, whether it is awaited late, and whether it also starts early.
  enum class Move : uint8_t { None, LateWait, Both };
  using Moves = llvm::SmallVector<Move>;

  /// False if the registers do not suffice for that order.
  bool arrange(llvm::ArrayRef<Move> moves) {
    for (Op* op : llvm::drop_end(given_)) op->move_before(given_.back());
    llvm::SmallPtrSet<const Op*, 4> prompt;
    for (const auto [index, move] : llvm::enumerate(moves)) {
      if (move == Move::Both && index > 0) start_after(*mmas_[index], *mmas_[index - 1]);
      if (move == Move::None) prompt.insert(mmas_[index]);
    }
    sink_waits(prompt);
    return block_.ops() == given_ || peak_registers(kernel_, block_) <= room_;
  }

  /// Only the MMAs give way that the registers have no room for.
  Moves most_that_fit() {
    // Each trial counts the registers anew.
    constexpr size_t kMostTried = 8;
    Moves moves(mmas_.size(), Move::LateWait);
    if (!arrange(moves)) llvm::fill(moves, Move::None);
    for (const Move bolder : {Move::LateWait, Move::Both}) {
      for (Move& move : llvm::MutableArrayRef(moves).take_front(kMostTried)) {
        if (move >= bolder) continue;
        const Move before = std::exchange(move, bolder);
        if (!arrange(moves)) move = before;
      }
    }
    return moves;
  }

  /// An MMA can add to sums that are still in flight.
  static void chain(Op& mma) {
    Value* start = mma.operand(2);
    Op* wait = defined_by(start, OpKind::MmaWait);
    if (!wait || wait->block() != mma.block() || tokens_of(*wait).empty() || wait->result_count() != 1 ||
        start->uses().size() != 1 || start->layout != mma.result()->layout)
      return;
    mma.set_operand(2, wait->operand(0));
    wait->erase_operand(0);
    wait->erase_result(0);
  }

  /// Whether a role that holds a stage may wait for this queue first.
  bool can_pass(const Op& op) const {
    return can_overlap_mma(op) && !holds_anywhere(op, [&](const Op& inner) {
             return inner.is(OpKind::QueueWait) && !may_wait_late(kernel_, *inner.as<QueueRef>().queue);
           });
  }

  /// Moves an MMA, with the waits and views that lead to its operands, up to the one before, if it needs nothing else.
  void start_after(Op& mma, Op& earlier) {
    const auto buffers = buffers_read_by(mma);
    llvm::SmallSetVector<Value*, 8> needed(mma.operands().begin(), mma.operands().end());
    std::vector<Op*> moved{&mma};
    for (Op* op = mma.previous(); op != &earlier; op = op->previous()) {
      if (!can_pass(*op) || fills(*op, buffers)) return;
      const bool is_needed = llvm::any_of(op->results(), [&](Value* result) { return needed.contains(result); }) ||
                             (op->is(OpKind::QueueWait) && is_on_queue_of(*op, buffers));
      if (!is_needed) continue;
      if (!op->is(OpKind::QueueWait) &&
          !(is_pure(*op) && (op->result()->type.is_scalar() || is_made_again(*op->result()))))
        return;
      needed.insert_range(op->operands());
      moved.push_back(op);
    }
    Op* place = earlier.next();
    while (llvm::is_contained(moved, place)) place = place->next();
    for (Op* op : llvm::reverse(moved)) op->move_before(place);
  }

  /// Whether `op` has to come after a wait.
  bool needs(const Op& op, const Op& wait) const {
    llvm::SmallVector<Buffer*> buffers;
    for (const Op* mma : awaited_by(wait)) buffers.append(buffers_read_by(*mma));
    const auto is_held_up = [&](const Buffer* buffer) {
      return buffer->queue && !may_wait_late(kernel_, *buffer->queue);
    };
    return llvm::any_of(captured_by(op), [&](const Value* value) { return value->op() == &wait; }) ||
           fills(op, buffers) || holds_anywhere(op, [&](const Op& inner) {
             if (inner.is(OpKind::QueueRelease)) return is_on_queue_of(inner, buffers);
             return (inner.is(OpKind::QueueWait) || inner.is(OpKind::Atomic)) && llvm::any_of(buffers, is_held_up);
           });
  }

  /// Each wait, with the releases that follow it, goes to just before what needs it. They keep their order. Those
  /// for the `prompt` MMAs stay.
  void sink_waits(const llvm::SmallPtrSetImpl<const Op*>& prompt) {
    std::vector<Op*> deferred;
    for (Op* op : block_.ops()) {
      const auto is_needed = [&](const Op* other) { return other->is(OpKind::MmaWait) && needs(*op, *other); };
      const auto last = std::find_if(deferred.rbegin(), deferred.rend(), is_needed);
      const bool stays = op->is(OpKind::MmaWait) &&
                         llvm::any_of(tokens_of(*op), [&](const Value* token) { return prompt.contains(token->op()); });
      if (op->is(OpKind::MmaWait) ? !tokens_of(*op).empty() && !stays
                                  : op->is(OpKind::QueueRelease) && last != deferred.rend()) {
        deferred.push_back(op);
        continue;
      }
      auto end = op->is(OpKind::Yield) || stays || !can_pass(*op) ? deferred.end() : last.base();
      while (end != deferred.begin() && end != deferred.end() && (*end)->is(OpKind::QueueRelease)) ++end;
      for (Op* due : llvm::make_range(deferred.begin(), end)) due->move_before(op);
      deferred.erase(deferred.begin(), end);
    }
  }

  /// Waits with nothing but releases between them become the first of them.
  void merge_waits() const {
    Op* first = nullptr;
    for (Op* op : block_.ops()) {
      if (op->is(OpKind::QueueRelease)) continue;
      if (!op->is(OpKind::MmaWait) || tokens_of(*op).empty()) {
        first = nullptr;
      } else if (!first) {
        first = op;
      } else {
        Values operands(first->operands());
        for (Value* result : op->results()) {
          operands.insert(operands.begin() + first->result_count(), op->operand(result->index()));
          result->replace_uses_with(&first->add_result(result->type)->describe_as(*result));
        }
        llvm::append_range(operands, tokens_of(*op));
        first->set_operands(operands);
        op->erase();
      }
    }
  }

  Kernel& kernel_;
  Block& block_;
  std::vector<Op*> mmas_, given_;
  int room_ = 0;
};

}  // namespace

bool can_overlap_mma(const Op& op) {
  return !holds_anywhere(op, [](const Op& inner) {
    if (is_loop(inner)) return holds_anywhere(inner, is_more_than_scalar);
    // ptxas serialises the MMAs around a call.
    if (inner.is(OpKind::Specialize) || inner.is(OpKind::Map) || is_opaque(inner)) return true;
    if (inner.is(OpKind::Mma)) return !stays_in_flight(inner);
    if (inner.is(OpKind::Atomic)) return is_ordering(inner);
    return has_effect(inner) &&
           !llvm::is_contained({OpKind::Store, OpKind::WriteShared, OpKind::Copy, OpKind::CopyAsync, OpKind::MmaWait,
                                OpKind::QueueWait, OpKind::QueueRelease, OpKind::Check},
                               inner.kind);
  });
}

llvm::SmallVector<Buffer*, 2> buffers_read_by(const Op& mma) {
  llvm::SmallVector<Buffer*, 2> buffers;
  for (const Value* operand : mma.operands()) {
    if (operand->storage == Storage::Shared) buffers.push_back(&buffer_of(operand));
  }
  return buffers;
}

int registers_at(const Kernel& kernel, const Op& op) {
  const Op* role = role_of(op);
  const int own = role ? role->as<RoleAttributes>().registers : 0;
  return own ? own : register_limit(kernel.schedule.threads() / kWarpSize);
}

void order_mmas(Kernel& kernel, const Plan& plan, Block& block) {
  // An MMA in flight keeps its buffers from sharing memory with others, which a plan of one stage has too little of.
  MmaOrder(kernel, block).run(/*may_move=*/plan.max_stages > 1);
}

}  // namespace tile2cu::transforms
