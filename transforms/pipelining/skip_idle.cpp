// Where a loop's MMAs stand in a branch, as after a `break` or a `continue`, the branch becomes the loop's body, and
// scalar code finds the next iteration that takes it. The pipeliner then sees a loop that multiplies every time.
//
//   for i {                          i, found = seek(first)
//     if (live[i]) %sum = mma        if (found) loop { %sum = mma; i, found = seek(i + 1) } while (found)
//   }
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "ir/analysis/effects.h"
#include "ir/analysis/scalars.h"
#include "ir/tokens.h"
#include "transforms/passes.h"
#include "transforms/pipelining/iterations.h"
#include "transforms/pipelining/mma_order.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

bool multiplies(const Block& block) {
  return llvm::any_of(block.ops(), [](const Op* op) { return stays_in_flight(*op); });
}

/// Whether it can be done twice, and without the loop's tiles.
bool is_scalar_work(const Kernel& kernel, const Op& loop, const Op& op) {
  const auto is_free = [](const Value* value) {
    return !value || value->type.is_scalar() || value->storage == Storage::Rematerialized;
  };
  const auto is_scalar_block = [&](const auto& region) {
    return llvm::all_of(region->ops(), [&](const Op* inner) { return is_scalar_work(kernel, loop, *inner); });
  };
  return llvm::all_of(op.operands(), is_free) && llvm::all_of(op.results(), is_free) &&
         llvm::all_of(op.regions(), is_scalar_block) &&
         (is_pure(op) || op.is(OpKind::If) || op.is(OpKind::Yield) || op.is(OpKind::Check) ||
          (op.is(OpKind::Load) && conflicts_in(kernel, loop.region(), op).empty()));
}

/// The side of a branch that has all of a loop's work on tiles; null if there is none.
const Block* working_side(const Kernel& kernel, const Op& loop) {
  const auto is_scalar = [&](const Op* op) { return op->is(OpKind::Yield) || is_scalar_work(kernel, loop, *op); };
  std::vector<Op*> rest = loop.region().ops();
  llvm::erase_if(rest, is_scalar);
  if (rest.size() != 1 || !rest.front()->is(OpKind::If)) return nullptr;
  const Op& branch = *rest.front();
  const unsigned side = multiplies(branch.region(0)) ? 0 : 1;
  const Block& idle = branch.region(1 - side);
  if (!multiplies(branch.region(side)) || !llvm::all_of(idle.ops(), is_scalar)) return nullptr;
  for (const auto [argument, next] : llvm::zip(carried_arguments(loop), next_values(loop))) {
    const Value* if_idle = next->op() == &branch ? idle.yield()->operand(next->index()) : next;
    if (!argument->type.is_scalar() && if_idle != argument) return nullptr;
  }
  return &branch.region(side);
}

class IdleSkipper {
 public:
  IdleSkipper(Op& loop, const Block& work) : loop_(loop), body_(loop.region()), work_(work), branch_(*work.parent()) {
    ScalarAnalysis facts;
    for (Value* argument : body_.arguments()) {
      if (!argument->element().is_integer() || !argument->type.is_scalar()) continue;
      const Range range = facts.range(argument);
      argument->promise.divisor = facts.divisor(argument);
      if (range.fits(Scalar::I64)) argument->promise = {argument->promise.divisor, range.low, range.high};
    }
  }

  void build() {
    Builder builder(&loop_);
    Values state(initial_values(loop_));
    if (is_counted()) state.insert(state.begin(), loop_.operand(0));
    state =
        seek(builder, state, is_counted() ? builder.math(Math::Less, {loop_.operand(0), loop_.operand(1)}) : nullptr);
    Value* found = state.pop_back_val();

    Op* guard = branch_or(builder, found, state, {});
    Builder inside(guard->region(0), loop_.location);
    Op* busy = inside.loop(state);
    busy->attributes = loop_.attributes;
    describe(busy->region().arguments(), busy->results());
    Builder iteration(busy->region(), loop_.location);
    Cloner cloner = start(iteration, busy->region().arguments());
    Values next = finish(iteration, cloner, work_);
    Value* goes_on = next.pop_back_val();
    iteration.yield(seek(iteration, next, goes_on));
    inside.yield(busy->results());

    for (const Value* result : busy->results()) guard->add_result(result->type)->describe_as(*result);
    for (Value* result : loop_.results()) result->replace_uses_with(guard->result(result->index() + is_counted()));
    loop_.erase();
  }

 private:
  bool is_counted() const { return loop_.is(OpKind::For); }

  /// What is known of an iteration's values does not hold after the last.
  void describe(llvm::ArrayRef<Value*> in_iteration, llvm::ArrayRef<Value*> after) const {
    for (const auto [value, model] : llvm::zip(in_iteration, body_.arguments())) value->describe_as(*model);
    for (const auto [value, model] : llvm::zip(after, body_.arguments())) value->describe_as(*model).promise = {};
  }

  /// An iteration up to the branch.
  Cloner start(Builder& builder, llvm::ArrayRef<Value*> state) const {
    Cloner cloner;
    for (const auto [argument, value] : llvm::zip(body_.arguments(), state)) cloner.map(argument, value);
    for (const Op* op = body_.front(); op != &branch_; op = op->next()) cloner.clone(*op, builder);
    return cloner;
  }

  /// The rest of it, by one side of the branch. Gives the next state, and whether there is another iteration.
  Values finish(Builder& builder, Cloner& cloner, const Block& side) const {
    for (const Op* op = side.front(); op != side.yield(); op = op->next()) cloner.clone(*op, builder);
    for (const auto [result, value] : llvm::zip(branch_.results(), side.yield()->operands()))
      cloner.map(result, cloner[value]);
    for (const Op* op = branch_.next(); op != body_.yield(); op = op->next()) cloner.clone(*op, builder);
    Values next;
    for (Value* value : body_.yield()->operands()) next.push_back(cloner[value]);
    if (!is_counted()) return next;
    const LaterIndex later = later_index(builder, loop_, cloner[body_.argument(0)], builder.integer(Scalar::I32, 1), 1);
    next.insert(next.begin(), later.index);
    next.push_back(later.exists);
    return next;
  }

  /// The state with its scalars from `scalars`, which lists them first.
  static Values with_scalars(llvm::ArrayRef<Value*> state, llvm::ArrayRef<Value*> scalars) {
    Values merged(state);
    for (Value*& value : merged) {
      if (value->type.is_scalar()) value = scalars.consume_front();
    }
    llvm::append_range(merged, scalars);
    return merged;
  }

  static Values scalars_of(llvm::ArrayRef<Value*> state) {
    return llvm::filter_to_vector<4>(state, [](const Value* value) { return value->type.is_scalar(); });
  }

  /// Gives `control` results for these scalars, which a state's start.
  Values results_for(Op& control, llvm::ArrayRef<Value*> state, size_t flags) const {
    for (const Value* value : scalars_of(state)) control.add_result(value->type);
    for (size_t i = 0; i < flags; ++i) control.add_result({Scalar::Bool});
    return with_scalars(state, control.results());
  }

  /// One iteration, if it is idle. Gives the state after it, whether it has work instead, and whether to try the next.
  Values pass_over(Builder& builder, llvm::ArrayRef<Value*> state) const {
    Cloner cloner = start(builder, state);
    Op* test = builder.branch(cloner[branch_.operand(0)]);
    const unsigned side = &work_ == &branch_.region(0) ? 0 : 1;
    Builder working(test->region(side), nullptr), idle(test->region(1 - side), nullptr);
    Values stays = scalars_of(state), moves = scalars_of(finish(idle, cloner, branch_.region(1 - side)));
    stays.append({working.boolean(true), working.boolean(false)});
    moves.insert(moves.end() - 1, idle.boolean(false));
    working.yield(stays);
    idle.yield(moves);
    return results_for(*test, state, 2);
  }

  /// Gives the state of the first iteration with work, from `state` on if that `exists`, and whether there is one.
  Values seek(Builder& builder, llvm::ArrayRef<Value*> state, Value* exists) const {
    if (exists && integer_of(exists) != 1) {
      Values none = scalars_of(state);
      none.push_back(builder.boolean(false));
      Op* guard = branch_or(builder, exists, none, {});
      Builder inside(guard->region(0), builder.location);
      inside.yield(scalars_of(seek(inside, state, nullptr)));
      return named(results_for(*guard, state, 1));
    }
    const bool ends_when_idle = !is_counted() && &work_ == &branch_.region(0) &&
                                llvm::is_contained(conjuncts_of(body_.yield()->operands().back()), branch_.operand(0));
    if (ends_when_idle) return named(Values(llvm::ArrayRef(pass_over(builder, state)).drop_back()));
    Values initial = scalars_of(state);
    initial.push_back(builder.boolean(false));
    Op* search = builder.loop(initial);
    Builder inside(search->region(), builder.location);
    const Values at = with_scalars(state, llvm::ArrayRef(search->region().arguments()).drop_back());
    for (const auto [value, model] : llvm::zip(scalars_of(at), scalars_of(body_.arguments())))
      value->describe_as(*model);
    search->region().arguments().back()->name = "has_work";
    const Values next = scalars_of(named(pass_over(inside, at)));
    next.back()->name = "goes_on";
    inside.yield(next);
    return named(with_scalars(state, search->results()));
  }

  Values named(Values state) const {
    for (const auto [value, model] : llvm::zip(scalars_of(state), scalars_of(body_.arguments())))
      value->name = "next_" + model->name;
    state[body_.argument_count()]->name = "has_work";
    return state;
  }

  Op& loop_;
  const Block &body_, &work_;
  const Op& branch_;
};

}  // namespace

void skip_idle_iterations(Kernel& kernel, const Plan& /*plan*/) {
  bool has_changed = false;
  for (Op* loop : loops_inside_out(kernel.body)) {
    const Block* work = loop->as<LoopHints>().unroll ? nullptr : working_side(kernel, *loop);
    if (work) IdleSkipper(*loop, *work).build();
    has_changed |= work != nullptr;
  }
  if (has_changed) remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
