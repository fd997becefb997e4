// Runs the operations of stage 1 an iteration late. What they need of stage 0 is carried over. The first iteration has
// no stage 1, so it is peeled off, unless that stage only waits and releases: a test then does instead.
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "ir/analysis/effects.h"
#include "ir/analysis/scalars.h"
#include "ir/tokens.h"
#include "transforms/pipelining/expand.h"
#include "transforms/pipelining/iterations.h"

namespace tile2cu::transforms {
namespace {

bool is_late(const Op* op) { return op->placement && op->placement->stage > 0; }

void forget_placements(const Block& block) {
  walk(block, [](Op& op) { op.placement.reset(); });
}

class LateStage {
 public:
  explicit LateStage(Op& loop)
      : loop_(loop), body_(loop.region()), arguments_(carried_arguments(loop)), ops_(body_.ops()) {
    ops_.pop_back();
    llvm::sort(ops_, [](const Op* a, const Op* b) {
      return a->placement->order == b->placement->order ? a->is_before(*b) : a->placement->order < b->placement->order;
    });
    for (const Op* op : llvm::make_filter_range(ops_, is_late)) {
      for (Value* value : captured_by(*op)) need(value);
      is_peeled_ |= !op->is(OpKind::QueueRelease) && !(op->is(OpKind::MmaWait) && op->result_count() == 0);
    }
  }

  void build() {
    Builder builder(&loop_);
    const Values results = is_peeled_ ? peeled(builder) : tested(builder);
    for (const auto [old, result] : llvm::zip(loop_.results(), results))
      old->replace_uses_with(&result->describe_as(*old));
    loop_.erase();
  }

 private:
  /// A carried value belongs to the stage that computes it.
  bool is_late_value(const Value* value) const {
    if (value->block() != &body_) return false;
    if (value->op()) return is_late(value->op());
    const auto iter_arg = carried(value);
    const Value* next = iter_arg ? iter_arg->next_value() : nullptr;
    return next && next->block() == &body_ && next->op() && is_late(next->op());
  }

  void need(Value* value) {
    if (value->block() != &body_ || is_late_value(value)) return;
    if (!is_made_again(*value)) return static_cast<void>(handed_.insert(value));
    for (Value* operand : value->op()->operands()) need(operand);
  }

  /// The carried values and those that are handed over, once stage 0 has run in `now` and stage 1 in `before`.
  Values state_after(const Cloner& now, const Cloner* before) const {
    Values state;
    for (const auto [argument, initial, next] : llvm::zip(arguments_, initial_values(loop_), next_values(loop_)))
      state.push_back(!is_late_value(argument) ? now[next] : before ? (*before)[next] : initial);
    for (Value* value : handed_) state.push_back(now[value]);
    return state;
  }

  Cloner for_stage_0(llvm::ArrayRef<Value*> state, Value* index) const {
    Cloner cloner;
    if (index) cloner.map(body_.argument(0), index);
    for (const auto [argument, value] : llvm::zip(arguments_, state)) cloner.map(argument, value);
    return cloner;
  }

  Cloner for_stage_1(llvm::ArrayRef<Value*> state) const {
    Cloner cloner;
    for (const auto [argument, value] : llvm::zip(arguments_, state)) {
      if (is_late_value(argument)) cloner.map(argument, value);
    }
    for (const auto [value, copy] : llvm::zip(handed_, state.drop_front(arguments_.size()))) cloner.map(value, copy);
    return cloner;
  }

  void copy_late(const Op& op, Cloner& cloner, Builder builder) const {
    for (Value* value : captured_by(op)) cloner.clone_with_operands(value, body_, builder);
    if (!is_peeled_ && op.is(OpKind::QueueRelease)) {
      Op* test = branch_or(builder, builder.math(Math::GreaterEqual, cloner[op.operand(0)], 0), {}, {});
      builder = Builder(Builder(test->region(0), builder.location).yield());
    }
    cloner.clone(op, builder)->location = is_peeled_ ? op.location : nullptr;
  }

  /// Stage 0 of one iteration and stage 1 of the one before, from `state` on.
  Values steady_state(Builder& builder, llvm::ArrayRef<Value*> state, Value* first) {
    Op* steady = first ? builder.counted_loop(first, loop_.operand(1), loop_.operand(2), state) : builder.loop(state);
    steady->attributes = loop_.attributes;
    Values like = arguments_;
    llvm::append_range(like, handed_);
    describe_carried(*steady, like);
    const Values arguments = carried_arguments(*steady);
    for (Value* value : llvm::drop_begin(arguments, arguments_.size())) {
      if (value->type.is_scalar() && !is_token(value))
        value->name = "previous_" + (is_peeled_ && !value->name.empty() ? value->name : "stage");
    }

    Value* index = first ? &steady->region().argument(0)->describe_as(*body_.argument(0)) : nullptr;
    Cloner now = for_stage_0(arguments, index), before = for_stage_1(arguments);
    Builder inside(steady->region(), nullptr);
    for (const Op* op : ops_) is_late(op) ? copy_late(*op, before, inside) : static_cast<void>(now.clone(*op, inside));
    Values next = state_after(now, &before);
    if (!first) next.push_back(now[body_.yield()->operands().back()]);
    inside.yield(next);
    return steady->results();
  }

  /// Stage 1 of the last iteration. Gives the loop's results.
  Values drain(Builder builder, llvm::ArrayRef<Value*> state) const {
    builder.location = nullptr;
    Cloner last = for_stage_1(state);
    for (const Op* op : llvm::make_filter_range(ops_, is_late)) copy_late(*op, last, builder);
    Values results;
    for (const auto [argument, next, value] : llvm::zip(arguments_, next_values(loop_), state))
      results.push_back(is_late_value(argument) ? last[next] : value);
    return results;
  }

  Values tested(Builder& builder) {
    Values state(initial_values(loop_));
    for (const Value* value : handed_)
      state.push_back(is_token(value) ? placeholder_for(*value, builder) : builder.integer(value->element(), -1));
    state = steady_state(builder, state, loop_.is(OpKind::For) ? loop_.operand(0) : nullptr);
    // The wait for the accumulators, which follows the loop, does for the drain as well.
    Op* const place = loop_.next()->is(OpKind::MmaWait) ? loop_.next()->next() : loop_.next();
    return drain(Builder(place), state);
  }

  Values peeled(Builder& builder) {
    Value* runs = loop_.is(OpKind::For) ? builder.math(Math::Less, {loop_.operand(0), loop_.operand(1)}) : nullptr;
    if (!runs || integer_of(runs) == 1) return from_first_iteration(builder);
    Op* guard = branch_or(builder, runs, initial_values(loop_), loop_.results());
    Builder inside(guard->region(0), loop_.location);
    inside.yield(from_first_iteration(inside));
    return guard->results();
  }

  Values from_first_iteration(Builder& builder) {
    Cloner once = for_stage_0(initial_values(loop_), loop_.is(OpKind::For) ? loop_.operand(0) : nullptr);
    for (const Op* op : ops_) {
      if (!is_late(op)) once.clone(*op, builder);
    }
    const Values state = state_after(once, nullptr);
    if (loop_.is(OpKind::For)) return drain(builder, steady_state(builder, state, second_index(builder)));
    Op* more = branch_or(builder, once[body_.yield()->operands().back()], state, {});
    Builder inside(more->region(0), loop_.location);
    const Values results = steady_state(inside, state, nullptr);
    inside.yield(results);
    for (const Value* result : results) more->add_result(result->type)->describe_as(*result);
    return drain(builder, more->results());
  }

  /// The end if there is no second iteration.
  Value* second_index(Builder& builder) const {
    Value *first = loop_.operand(0), *step = loop_.operand(2);
    const Range reach{0, ScalarAnalysis().range(first).high + ScalarAnalysis().range(step).high};
    if (integer_of(step) == 1 || reach.high <= Range::of(first->element()).high)
      return builder.math(Math::Add, {first, step});
    const LaterIndex second = later_index(builder, loop_, first, builder.integer(Scalar::I32, 1), 1);
    return builder.select(second.exists, second.index, loop_.operand(1));
  }

  Op& loop_;
  const Block& body_;
  const Values arguments_;
  /// In the order of the steady state.
  std::vector<Op*> ops_;
  /// What stage 1 needs of stage 0.
  llvm::SetVector<Value*> handed_;
  bool is_peeled_ = false;
};

}  // namespace

void expand_late_stage(Op& loop) {
  if (llvm::none_of(loop.region().ops(), is_late)) return forget_placements(loop.region());
  const Op *before = loop.previous(), *after = loop.next()->is(OpKind::MmaWait) ? loop.next()->next() : loop.next();
  const Block& block = *loop.block();
  LateStage(loop).build();
  for (Op* op = before ? before->next() : block.front(); op != after; op = op->next()) {
    op->placement.reset();
    for (const auto& region : op->regions()) forget_placements(*region);
  }
}

}  // namespace tile2cu::transforms
