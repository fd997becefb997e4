#include "transforms/pipelining/iterations.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "ir/analysis/scalars.h"
#include "ir/schedule.h"

namespace tile2cu::transforms {

std::vector<Op*> loops_inside_out(const Block& block) {
  std::vector<Op*> loops;
  for (Op* op : block.ops()) {
    for (const auto& region : op->regions()) llvm::append_range(loops, loops_inside_out(*region));
    if (is_loop(*op) && !op->as<LoopHints>().walks_grid) loops.push_back(op);
  }
  return loops;
}

Values captured_by(const Op& op) {
  llvm::SmallSetVector<Value*, 8> values(op.operands().begin(), op.operands().end());
  for (const auto& region : op.regions()) {
    walk(*region, [&](const Op& inner) {
      for (Value* operand : inner.operands()) {
        if (operand && !region->contains(operand->block())) values.insert(operand);
      }
    });
  }
  values.remove(nullptr);
  return Values(values.getArrayRef());
}

bool is_made_again(const Value& value) {
  const Op* op = value.op();
  return op && (op->is(OpKind::Constant) || op->is(OpKind::Slot) || (is_view(*op) && !value.type.is_scalar()) ||
                value.storage == Storage::Rematerialized);
}

Values conjuncts_of(Value* condition) {
  const Op* both = defined_by(condition, Math::And);
  if (!both) return {condition};
  Values terms = conjuncts_of(both->operand(0));
  terms.append(conjuncts_of(both->operand(1)));
  return terms;
}

LaterIndex later_index(Builder& builder, const Op& loop, Value* index, Value* distance, int64_t farthest) {
  Value *end = loop.operand(1), *step = loop.operand(2);
  const Element type = index->element();
  ScalarAnalysis facts;
  // One step of 1 from an index that exists reaches the end at most.
  const Range reach{facts.range(loop.operand(0)).low, facts.range(end).high - 1 + farthest * facts.range(step).high};
  const bool fits = reach.fits(type) && type.bits() >= 32;
  const Element wide = fits ? type : type.bits() < 64 ? Scalar::I64 : Scalar::U64;
  const auto widened = [&](Value* value) { return builder.convert(value, wide); };
  Value* way = builder.math(Math::Mul, {widened(distance), widened(step)});
  Value* later = builder.math(Math::Add, {widened(index), way});
  Value* exists = builder.math(Math::Less, {later, widened(end)});
  if (!fits && type.bits() == 64) {
    Value* left = builder.math(Math::Sub, {widened(end), widened(index)});
    exists = builder.math(Math::And, {builder.math(Math::Less, {index, end}), builder.math(Math::Less, {way, left})});
  }
  return {exists, builder.convert(later, type)};
}

Op* branch_or(Builder& builder, Value* condition, llvm::ArrayRef<Value*> otherwise, llvm::ArrayRef<Value*> like) {
  Op* branch = builder.branch(condition);
  Builder(branch->region(1), nullptr).yield(otherwise);
  for (const Value* value : like) branch->add_result(value->type)->describe_as(*value);
  return branch;
}

void describe_carried(Op& loop, llvm::ArrayRef<Value*> like) {
  for (const auto [argument, result, model] : llvm::zip(carried_arguments(loop), loop.results(), like)) {
    argument->describe_as(*model);
    result->describe_as(*model);
  }
}

}  // namespace tile2cu::transforms
