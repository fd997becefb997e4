// Runs loads ahead of their iteration. Copies go as far ahead as their stage says, each into its own stage of a buffer.
// A load into registers goes one iteration ahead of what needs it, and its value is carried.
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/access.h"
#include "ir/analysis/effects.h"
#include "ir/tokens.h"
#include "transforms/pipelining/expand.h"
#include "transforms/pipelining/iterations.h"
#include "transforms/pipelining/lookahead.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

std::vector<Op*> early_loads(const Op& loop, OpKind kind) {
  std::vector<Op*> loads = collect(loop.region(), kind);
  llvm::erase_if(loads, [](const Op* load) { return !load->placement || load->placement->stage >= 0; });
  return loads;
}

/// A carried number that counts the iterations modulo `stages`.
Value* add_counter(Op& loop, int stages, llvm::StringRef name) {
  Value* counter = add_carried(loop, Builder(&loop).integer(Scalar::I32, 0));
  counter->name = name;
  Builder at_end(loop.region().yield());
  at_end.location = nullptr;
  set_next(counter, stages == 2 ? at_end.math(Math::Xor, counter, 1)
                                : at_end.math(Math::Remainder, at_end.math(Math::Add, counter, 1), stages));
  return counter;
}

class EarlyStage {
 public:
  EarlyStage(Kernel& kernel, Op& loop, std::vector<Op*> loads)
      : loop_(loop),
        body_(loop.region()),
        original_(body_.ops()),
        loads_(std::move(loads)),
        ahead_(lookahead_for(kernel, loop, loads_)),
        are_copies_(loads_.front()->is(OpKind::CopyAsync)),
        distance_(are_copies_ ? -loads_.front()->placement->stage : 1) {
    if (ahead_.obstacle) throw InternalError("a load cannot run ahead: " + ahead_.obstacle->reason, loop.location);
    original_.pop_back();
    for (Value* argument : ahead_.arguments) {
      if (const auto iter_arg = carried(argument))
        state_.push_back({argument, iter_arg->initial_value(), iter_arg->next_value()});
    }
    if (loop.is(OpKind::Loop)) condition_ = body_.yield()->operands().back();
  }

  void build() {
    const Op* before = loop_.previous();
    const Values first = prologue();
    Values carried_values;
    for (Value* value : first) {
      carried_values.push_back(&add_carried(loop_, value)->describe_as(*value));
      set_next(carried_values.back(), carried_values.back());
      loop_.results().back()->describe_as(*value);
    }
    const int order = loads_.front()->placement->order;
    Builder builder(place_for(loop_, order));
    builder.location = loads_.front()->location;
    Value *stage = nullptr, *refill = nullptr;
    if (are_copies_) {
      const int stages = buffer_of(access_of(*loads_.front()).shared).stages;
      stage = add_counter(loop_, stages, "stage");
      refill = stages == 2 ? builder.math(Math::Xor, stage, 1)
                           : builder.math(Math::Remainder, builder.math(Math::Add, stage, distance_), stages);
      refill->name = "refill";
    }
    Value* index = condition_ ? nullptr : body_.argument(0);
    const Values next = step(builder, carried_values, index, builder.integer(Scalar::I32, distance_), refill);
    for (const auto [argument, value] : llvm::zip(carried_values, next)) set_next(argument, value);

    const auto arrived = llvm::ArrayRef(carried_values).take_back(distance_ * loads_.size()).take_front(loads_.size());
    for (Op* op : body_.ops()) {
      if (!op->placement && !op->is(OpKind::Yield)) op->placement = {0, order};
    }
    if (are_copies_) await(arrived, carried_values);
    for (const auto [load, value] : llvm::zip(loads_, arrived)) {
      are_copies_ ? slot_of(access_of(*load).shared)->add_operand(stage) : load->result()->replace_uses_with(value);
      idle_.insert(load);
    }
    std::vector<Op*> expanded;
    for (Op* op = before ? before->next() : loop_.block()->front(); op != loop_.next(); op = op->next())
      expanded.push_back(op);
    remove_dead_code(expanded, [&](const Op& op) { return has_effect(op) && !idle_.contains(&op); });
  }

 private:
  struct Recurrence {
    Value *argument, *initial, *next;
  };

  /// What passes from one step to the next: the recurrences, whether a `Loop` goes on, and for each iteration that is
  /// under way, oldest first, the value or the token of each load.
  Values start(Builder& builder) const {
    Values values;
    for (const Recurrence& recurrence : state_) values.push_back(recurrence.initial);
    if (condition_) values.push_back(builder.boolean(true));
    for (int i = 0; i < distance_; ++i) {
      for (const Op* load : loads_) values.push_back(nothing_for(*load, builder));
    }
    return values;
  }

  Value* nothing_for(const Op& load, Builder& builder) const {
    return are_copies_ ? builder.constant(Scalar::Token, {}) : placeholder_for(*load.result(), builder);
  }

  Values prologue() {
    Builder builder(&loop_);
    const Values initial = start(builder);
    Value *zero = builder.integer(Scalar::I32, 0), *first = condition_ ? nullptr : loop_.operand(0);
    if (!are_copies_) return step(builder, initial, first, zero, nullptr);
    Op* fill =
        builder.counted_loop(zero, builder.integer(Scalar::I32, distance_), builder.integer(Scalar::I32, 1), initial);
    fill->as<LoopHints>().unroll = 0;
    Value* stage = fill->region().argument(0);
    stage->name = "stage";
    Builder inside(fill->region(), loop_.location);
    const Values next = step(inside, carried_arguments(*fill), first, stage, stage);
    inside.yield(next);
    describe_carried(*fill, next);
    return fill->results();
  }

  /// Starts the loads of the next iteration that has not had them, if there is one. In a `For` that is the one
  /// `distance` after `index`. A group of copies is closed either way.
  Values step(Builder& builder, llvm::ArrayRef<Value*> before, Value* index, Value* distance, Value* stage) {
    const LaterIndex later =
        index ? later_index(builder, loop_, index, distance, distance_) : LaterIndex{before[state_.size()], nullptr};
    const size_t control = state_.size() + (condition_ ? 1 : 0);
    Values otherwise(before.take_front(control));
    Op* guard = builder.branch(later.exists);
    Builder other_side(guard->region(1), builder.location), inside(guard->region(0), builder.location);
    for (const Op* load : loads_) otherwise.push_back(nothing_for(*load, other_side));
    other_side.yield(otherwise);

    Cloner cloner;
    if (index) {
      if (later.index != index && later.index->op() && later.index->name.empty() && !constant_of(later.index))
        later.index->name = "next_" + body_.argument(0)->name;
      cloner.map(body_.argument(0), later.index);
    }
    for (const auto [recurrence, value] : llvm::zip(state_, before)) cloner.map(recurrence.argument, value);
    const Values given = copy_iteration(cloner, inside, stage, &builder.block() == &body_);
    for (const Value* value : given) guard->add_result(value->type)->describe_as(*value);
    for (const auto [recurrence, result] : llvm::zip(state_, guard->results()))
      result->describe_as(*recurrence.argument).name = "next_" + recurrence.argument->name;
    if (condition_) guard->result(state_.size())->name = "has_next";
    if (are_copies_) builder.create(OpKind::CopyCommit);

    Values after = guard->results();
    after.insert(after.begin() + static_cast<ptrdiff_t>(control), before.begin() + control + loads_.size(),
                 before.end());
    return after;
  }

  /// Copies the whole body, and leaves it to the removal of dead code to keep only what the loads need.
  Values copy_iteration(Cloner& cloner, Builder& builder, Value* stage, bool is_steady) {
    for (Value* argument : carried_arguments(loop_)) {
      if (cloner[argument] != argument) continue;
      const bool is_assumed = llvm::is_contained(ahead_.speculated, argument);
      cloner.map(argument, is_assumed ? builder.boolean(true) : placeholder_for(*argument, builder));
    }
    for (const Op* op : original_) {
      cloner.clone(*op, builder);
      for (Value* term : ahead_.speculated) {
        if (term->op() == op) cloner.map(term, builder.boolean(true));
      }
    }
    Values given;
    for (const Recurrence& recurrence : state_) given.push_back(cloner[recurrence.next]);
    if (condition_) {
      given.push_back(builder.boolean(true));
      for (Value* term : conjuncts_of(condition_)) {
        if (!llvm::is_contained(ahead_.speculated, term))
          given.back() = builder.math(Math::And, {given.back(), cloner[term]});
      }
    }
    Op* yield = builder.yield(given);
    walk(builder.block(), [&](Op& op) {
      idle_.insert(&op);
      // A load that these copies need runs ahead of them in its turn.
      const bool stays_early =
          is_steady && are_copies_ && op.is(OpKind::Load) && op.placement && op.placement->stage < 0;
      if (!stays_early) op.placement.reset();
    });
    for (const Op* load : loads_) {
      Value* arriving = cloner[are_copies_ ? access_of(*load).shared : load->result()];
      if (are_copies_) arriving = token_of(start_copy(*arriving, stage));
      yield->add_operand(carry_out(arriving, builder.block()));
    }
    return Values(yield->operands());
  }

  /// Gives the copy into a slot.
  Op& start_copy(const Value& tile, Value* stage) {
    tile.op()->add_operand(stage);
    Op& copy = *llvm::find_if(tile.uses(), [](const Use& use) { return use.user->is(OpKind::CopyAsync); })->user;
    idle_.erase(&copy);
    return copy;
  }

  void await(llvm::ArrayRef<Value*> oldest, llvm::ArrayRef<Value*> all) {
    Builder builder(body_.front());
    builder.location = loads_.front()->location;
    builder.create(OpKind::CopyWait, oldest, {}, Pending{})->placement = Placement{};
    if (ahead_.speculated.empty()) return;
    // Copies that were started in vain must not land in a buffer that has other uses by then.
    Values newest;
    for (const Value* token : all.take_back(loads_.size())) newest.push_back(carried(token)->result);
    Builder::after(&loop_).create(OpKind::CopyWait, newest, {}, Pending{});
  }

  Op& loop_;
  Block& body_;
  std::vector<Op*> original_;
  const std::vector<Op*> loads_;
  const Lookahead ahead_;
  const bool are_copies_;
  const int distance_;
  std::vector<Recurrence> state_;
  /// Of a `Loop`.
  Value* condition_ = nullptr;
  /// Operations whose effects are not wanted.
  llvm::DenseSet<const Op*> idle_;
};

/// Buffers that threads fill while an MMA may still read the iteration before.
void alternate_buffers(Op& loop) {
  Value* side = nullptr;
  for (Op* tile : loop.region().ops()) {
    if (!tile->is(OpKind::Slot) || !tile->operands().empty()) continue;
    if (const Buffer& buffer = buffer_of(tile->result()); buffer.stages != 2 || !buffer.is_operand) continue;
    if (!side) {
      side = add_counter(loop, 2, buffer_of(tile->result()).name + "_side");
      for (Op* last = loop.region().yield()->previous(); !last->placement; last = last->previous())
        last->placement = {0, INT_MAX};
    }
    tile->add_operand(side);
  }
}

}  // namespace

void expand_early_stages(Kernel& kernel, Op& loop) {
  for (const OpKind kind : {OpKind::CopyAsync, OpKind::Load}) {
    std::vector<Op*> loads = early_loads(loop, kind);
    if (!loads.empty()) EarlyStage(kernel, loop, std::move(loads)).build();
  }
  alternate_buffers(loop);
}

}  // namespace tile2cu::transforms
