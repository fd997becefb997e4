// Takes a maximum before a positive factor is applied instead of after, which gives the same number. The scaled tile
// then has one use fewer, and nvcc can fuse the multiplication with the subtraction that mostly follows.
#include <llvm/ADT/STLExtras.h>

#include <cmath>

#include "ir/builder.h"
#include "transforms/passes.h"
#include "transforms/support/assumptions.h"
#include "transforms/support/dead_code.h"

namespace tile2cu::transforms {
namespace {

/// Products and quotients of this depth stay positive and finite if their leaves are moderate.
constexpr int kFactorDepth = 2;

bool require_positive(Value* value, Assumptions& facts, int depth = 0) {
  if (value->element().is_integer()) return facts.require_range(value, 1, kModerate);
  if (value->element() != Scalar::F32) return false;
  if (const auto number = constant_of(value)) return number->real >= 1.0 / kModerate && number->real <= kModerate;
  const Op* op = value->op();
  if (!op) return facts.require_moderate(value);
  const bool combines = op->is(Math::Mul) || op->is(Math::Div);
  const bool keeps_sign =
      op->is(Math::Sqrt) || op->is(Math::Rsqrt) || op->is(Math::Convert) || (combines && depth < kFactorDepth);
  return keeps_sign &&
         llvm::all_of(op->operands(), [&](Value* part) { return require_positive(part, facts, depth + combines); });
}

bool is_minus_infinity(const Value* value) {
  const auto number = constant_of(value);
  return number && std::isinf(number->real) && number->real < 0;
}

void scale_after(Op& maximum, Assumptions& facts) {
  const Op* function = maximum.region().front();
  if (maximum.result_count() != 1 || !(function->is(Math::Max) || function->is(Math::MaxNan)) ||
      function->next() != maximum.region().yield())
    return;
  Value* tile = maximum.operand(0);
  // Masks leave minus infinity, which the factor does not change.
  llvm::SmallVector<std::pair<const Op*, unsigned>, 2> masks;
  const Value* scaled = tile;
  while (const Op* mask = defined_by(scaled, Math::Select)) {
    const unsigned kept = is_minus_infinity(mask->operand(2)) ? 1 : 2;
    if (!is_minus_infinity(mask->operand(3 - kept))) return;
    masks.emplace_back(mask, kept);
    scaled = mask->operand(kept);
  }
  const Op* product = defined_by(scaled, Math::Mul);
  if (!product || !product->as<Arithmetic>().has_default_modes() || tile->element() != Scalar::F32) return;
  const unsigned side = product->operand(0)->type.is_scalar() ? 0 : 1;
  Value *factor = product->operand(side), *raw = product->operand(1 - side);
  if (!factor->type.is_scalar() || !defined_by(raw, OpKind::Mma) || !require_positive(factor, facts)) return;

  Builder builder(tile->op());
  if (raw->name.empty()) raw->name = "unscaled";
  for (const auto& [mask, kept] : llvm::reverse(masks)) {
    Values operands(mask->operands());
    operands[kept] = raw;
    raw = builder.math(Math::Select, operands);
    raw->name = operands[kept]->name;
  }
  tile->replace_uses_with(&builder.math(Math::Mul, {raw, factor})->describe_as(*tile));
  maximum.set_operand(0, raw);
  Value* largest = maximum.result();
  Op* rescaled =
      Builder::after(&maximum).create(OpKind::Elementwise, {nullptr, factor}, {largest->type}, Arithmetic{Math::Mul});
  largest->replace_uses_with(rescaled->result());
  rescaled->set_operand(0, largest);
  std::swap(rescaled->result()->name, largest->name);
}

}  // namespace

void scale_after_maxima(Kernel& kernel, const Attempt& attempt) {
  Assumptions facts(kernel, attempt);
  for (Op* reduction : collect(kernel.body, OpKind::Reduce)) scale_after(*reduction, facts);
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
