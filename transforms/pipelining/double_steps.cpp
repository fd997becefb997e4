// Unrolls a loop twice whose MMA starts from zero and is then scaled into a carried sum, as with block scales. The
// scaling of one step can then run beside the MMA of the next. A later stage cannot do that, since sums in flight
// cannot change their registers from one iteration to the next.
//
//   for k { %s += mma(k) * %scale }      for k by 2 { %s += mma(k) * %scale; %s += mma(k + 1) * %scale }
//                                        if (an odd number of steps) { %s += mma(last) * %scale }
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/tensor_memory.h"
#include "transforms/cost/parameters.h"
#include "transforms/cost/registers.h"
#include "transforms/passes.h"
#include "transforms/pipelining/iterations.h"
#include "transforms/pipelining/mma_order.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// Two are being read, and the producer must still be ahead.
constexpr int kFewestStages = 4;

bool only_scales(const Op& op) {
  if (op.is(OpKind::QueueWait)) return op.as<QueueRef>().queue->stages >= kFewestStages;
  return is_pure(op) || llvm::is_contained({OpKind::Mma, OpKind::MmaWait, OpKind::QueueRelease, OpKind::ReadShared,
                                            OpKind::Load, OpKind::Check, OpKind::Yield},
                                           op.kind);
}

bool gains(const Kernel& kernel, const Op& loop) {
  const std::vector<Op*> mmas = collect(loop.region(), OpKind::Mma);
  const auto step = integer_of(loop.operand(2));
  if (mmas.size() != 1 || !step || *step > INT16_MAX || loop.operand(0)->element().bits() < 32 ||
      loop.as<LoopHints>().unroll || trip_count(loop).value_or(kFewestStages) < kFewestStages ||
      !llvm::all_of(loop.region().ops(), [](const Op* op) { return only_scales(*op); }))
    return false;
  const Op& mma = *mmas.front();
  const auto& product = mma.as<MmaAttributes>();
  const auto is_sum = [&](const Value* carried) { return carried->type.size() == mma.result()->type.size(); };
  return stays_in_flight(mma) && !uses_tensor_memory(mma) && is_zero(mma.operand(2)) && !product.from_registers &&
         product.forms[0].group_rows && llvm::any_of(loop.results(), is_sum) &&
         peak_registers(kernel, loop.region()) + registers_of(*mma.result()) + kMmaHeadroom <=
             registers_at(kernel, loop);
}

/// Gives what the iteration hands on.
Values write_iteration(Builder& builder, const Op& loop, Value* index, llvm::ArrayRef<Value*> state) {
  Cloner cloner;
  cloner.map(loop.region().argument(0), index);
  for (const auto [argument, value] : llvm::zip(carried_arguments(loop), state)) cloner.map(argument, value);
  for (const Op* op = loop.region().front(); op != loop.region().yield(); op = op->next()) cloner.clone(*op, builder);
  Values next;
  for (Value* value : next_values(loop)) next.push_back(cloner[value]);
  return next;
}

void unroll_twice(Op& loop) {
  Builder builder(&loop);
  Value *first = loop.operand(0), *end = loop.operand(1);
  const int64_t step = *integer_of(loop.operand(2));
  const Element type = first->element(), as_unsigned = type.bits() == 64 ? Scalar::U64 : Scalar::U32;
  Value* runs = builder.math(Math::Less, {first, end});
  Value* span = builder.math(Math::Sub, {builder.convert(end, as_unsigned), builder.convert(first, as_unsigned)});
  Value* later_steps = builder.math(Math::Div, builder.math(Math::Sub, span, 1), step);
  Value* way = builder.math(Math::Mul, later_steps, step);
  Value* last = builder.select(
      runs, builder.convert(builder.math(Math::Add, {builder.convert(first, as_unsigned), way}), type), first);
  if (last->name.empty()) last->name = "last";

  Op* doubled = builder.counted_loop(first, last, builder.integer(type, 2 * step), initial_values(loop));
  doubled->attributes = loop.attributes;
  doubled->as<LoopHints>().steps = 2;
  describe_carried(*doubled, loop.results());
  Value* index = doubled->region().argument(0);
  index->name = loop.region().argument(0)->name;
  Builder body(doubled->region(), loop.location);
  const Values between = write_iteration(body, loop, index, carried_arguments(*doubled));
  body.location = loop.location;
  body.yield(write_iteration(body, loop, body.math(Math::Add, index, step), between));

  Value* is_odd = builder.math(Math::Equal, builder.math(Math::And, later_steps, 1), 0);
  const Op* rest = branch_or(builder, builder.math(Math::And, {runs, is_odd}), doubled->results(), loop.results());
  Builder tail(rest->region(0), loop.location);
  tail.yield(write_iteration(tail, loop, last, doubled->results()));
  for (const auto [before, after] : llvm::zip(loop.results(), rest->results())) before->replace_uses_with(after);
  loop.erase();
}

}  // namespace

void double_steps(Kernel& kernel, const Plan& plan) {
  // Several blocks on a multiprocessor fill each other's waits, and have fewer registers.
  if (!kernel.schedule.producer_warps || kernel.schedule.warps < 8 || plan.pinned.blocks.value_or(plan.blocks) > 1)
    return;
  std::vector<Op*> loops = loops_inside_out(kernel.body);
  llvm::erase_if(loops, [&](const Op* loop) { return !loop->is(OpKind::For) || !gains(kernel, *loop); });
  for (Op* loop : loops) unroll_twice(*loop);
  if (!loops.empty()) remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
