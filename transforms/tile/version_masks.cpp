// The part of versioning that applies a mask made of coordinates only where it is not all true. Beside products that
// work would compete with the tensor cores.
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallPtrSet.h>

#include "ir/analysis/effects.h"
#include "ir/analysis/monotonicity.h"
#include "transforms/tile/version.h"

namespace tile2cu::transforms {
namespace {

/// A scalar that is true only if every element of `mask` equals `truth`; null if there is none.
Value* is_uniformly(Value* mask, bool truth, Builder& builder, ScalarAnalysis& facts, int depth = 0) {
  constexpr int kDeepest = 12;
  const Op* op = mask->op();
  if (mask->type.is_scalar()) return truth ? mask : builder.math(Math::Not, {mask});
  if (!op || depth > kDeepest) return nullptr;
  const auto part = [&](unsigned index, bool wanted) {
    return is_uniformly(op->operand(index), wanted, builder, facts, depth + 1);
  };
  if (is_view(*op) || op->is(Math::Not)) return part(0, truth != op->is(Math::Not));
  if (op->is(Math::And) || op->is(Math::Or)) {
    Value *a = part(0, truth), *b = part(1, truth);
    if (op->is(Math::And) == truth) return a && b ? builder.math(Math::And, {a, b}) : nullptr;
    return a && b ? builder.math(Math::Or, {a, b}) : a ? a : b;
  }
  const bool is_below = op->is(Math::Less) || op->is(Math::LessEqual);
  if ((!is_below && !op->is(Math::Greater) && !op->is(Math::GreaterEqual)) || !op->operand(0)->element().is_integer())
    return nullptr;
  Value *a = extreme_element(op->operand(0), is_below == truth, builder, facts),
        *b = extreme_element(op->operand(1), is_below != truth, builder, facts);
  if (!a || !b) return nullptr;
  Value* worst = builder.math(op->as<Arithmetic>().math, {a, b});
  return truth ? worst : builder.math(Math::Not, {worst});
}

void version_choice(Op& choice, ScalarAnalysis& facts) {
  constexpr int64_t kFewestRegisters = 16;
  Value* result = choice.result();
  const auto is_like_result = [&](const Value* tile) {
    return tile->storage == Storage::Registers && tile->type == result->type && tile->layout == result->layout;
  };
  const bool truth = is_like_result(choice.operand(1));
  Value* kept = choice.operand(truth ? 1 : 2);
  if (!is_like_result(kept) || result->layout.registers() < kFewestRegisters || choice.operand(0)->type.is_scalar())
    return;
  Builder builder(&choice);
  Value* is_clear = is_uniformly(choice.operand(0), truth, builder, facts);
  if (!is_clear || constant_of(is_clear)) return;
  Op* unmasked = branch_on(builder.math(Math::Not, {is_clear}), &choice).region(1).front();
  unmasked->result()->replace_uses_with(kept);
  unmasked->erase();
  result->name.clear();
}

}  // namespace

void version_masks(Kernel& kernel) {
  // Null stands for the code outside loops, such as the prologue of a pipeline.
  llvm::SmallPtrSet<const Op*, 4> multiplying;
  for (const Op* product : collect(kernel.body, OpKind::Mma)) {
    if (is_on_tensor_cores(*product)) multiplying.insert(enclosing_loop(*product));
  }
  ScalarAnalysis facts;
  for (Op* op : collect(kernel.body, OpKind::Elementwise)) {
    if (op->is(Math::Select) && !op->result()->uses().empty() && multiplying.contains(enclosing_loop(*op)))
      version_choice(*op, facts);
  }
}

}  // namespace tile2cu::transforms
