// Spares the multiplication by which a softmax scales each of its scores.
//
//   scores = mma(...) * scale             peak = max(raw) * scale, which is the same number if the scale is positive
//   peak = max(scores)
//   exp2(scores - peak)                   exp2(fma(raw, scale, -peak)), in the rows whose peak is small
//
// An FMA leaves out the rounding that the peak has had, and the exponential magnifies the difference. So rows with a
// large peak are scaled first, and give the FMA a factor of 1. Threads that have no such row skip that step.
#include <llvm/ADT/STLExtras.h>

#include <cmath>

#include "ir/analysis/signs.h"
#include "ir/builder.h"
#include "transforms/analysis/assumptions.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// Products and quotients of this depth stay positive and finite if their leaves are moderate.
constexpr int kFactorDepth = 2;
/// Below this, the rounding of a peak changes an exponential by less than a part in a million.
constexpr double kLargePeak = 16;
constexpr int64_t kFewestForEachPeak = 32;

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

/// Whether it multiplies by a power of two, at most 1. That rounds only what is too small for an exponential to show.
bool is_exact_scaling(const Op& product) {
  const auto arithmetic = product.as<Arithmetic>();
  return !arithmetic.flush_subnormals &&
         llvm::is_contained({Rounding::Nearest, Rounding::Unfused}, arithmetic.rounding) &&
         llvm::any_of(product.operands(), [](const Value* factor) {
           const auto number = constant_of(factor);
           int exponent = 0;
           return number && std::frexp(number->real, &exponent) == 0.5 && exponent <= 1;
         });
}

bool can_rescale(const Op* product) {
  return product && product->result()->element() == Scalar::F32 &&
         (product->as<Arithmetic>().has_default_modes() || is_exact_scaling(*product));
}

void scale_after(Op& maximum, Assumptions& facts) {
  const Op* function = sole_step_of(maximum);
  if (!function || !is_maximum(*function)) return;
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
  if (!can_rescale(product)) return;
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
  tile->replace_uses_with(&builder.math(product->as<Arithmetic>(), {raw, factor})->describe_as(*tile));
  maximum.set_operand(0, raw);
  Value* largest = maximum.result();
  Op* rescaled =
      Builder::after(&maximum).create(OpKind::Elementwise, {nullptr, factor}, {largest->type}, product->attributes);
  largest->replace_uses_with(rescaled->result());
  rescaled->set_operand(0, largest);
  std::swap(rescaled->result()->name, largest->name);
}

bool is_masked_product(const Value* tile) {
  const Op* mask = defined_by(tile, Math::Select);
  return mask ? llvm::any_of(mask->operands().drop_front(), is_masked_product)
              : defined_by(tile, OpKind::Mma) != nullptr;
}

void fuse_small_rows(Op& exponential) {
  Op* difference = defined_by(exponential.operand(0), Math::Sub);
  const Op* product = difference ? defined_by(difference->operand(0), Math::Mul) : nullptr;
  if (!can_rescale(product) || !difference->as<Arithmetic>().has_default_modes() ||
      difference->result()->uses().size() != 1 || product->result()->uses().size() != 1)
    return;
  const unsigned side = product->operand(0)->type.is_scalar() ? 0 : 1;
  Value *factor = product->operand(side), *raw = product->operand(1 - side), *peak = difference->operand(1);
  if (!factor->type.is_scalar() || peak->type.is_scalar() || raw->type != difference->result()->type ||
      peak->type.size() * kFewestForEachPeak > raw->type.size() || !is_masked_product(raw))
    return;

  // A thread holds few rows of a product but many columns, and each peak takes three registers.
  if (peak->shape().back() > 1 && !is_exact_scaling(*product)) return;

  Builder builder(difference);
  const auto named = [](Value* value, const char* name) { return value->name = name, value; };
  Value* offset = named(builder.math(Math::Negate, {peak}), "offset");
  if (is_exact_scaling(*product)) return exponential.set_operand(0, builder.math(Math::Fma, {raw, factor, offset}));
  Value* one = builder.constant(Scalar::F32, {.real = 1});
  Value* is_small =
      builder.math(Math::Less, {builder.math(Math::Abs, {peak}), builder.constant(Scalar::F32, {.real = kLargePeak})});
  Value* early = named(builder.math(Math::Select, {named(is_small, "may_fuse"), one, factor}), "early_scale");
  Value* fused = named(builder.math(Math::Select, {is_small, factor, one}), "fused_scale");
  Value* scaled = builder.math(Arithmetic{.math = Math::Mul, .is_often_idle = true}, {raw, early});
  exponential.set_operand(0, builder.math(Math::Fma, {scaled, fused, offset}));
}

}  // namespace

void fuse_softmax_scales(Kernel& kernel, const Plan& plan) {
  if (!kernel.may_fuse() || collect(kernel.body, OpKind::Mma).empty()) return;
  Assumptions facts(kernel, plan);
  for (Op* reduction : collect(kernel.body, OpKind::Reduce)) scale_after(*reduction, facts);
  remove_dead_code(kernel.body);
  for (Op* op : collect(kernel.body, OpKind::Elementwise)) {
    if (op->is(Math::Exp) || op->is(Math::Exp2)) fuse_small_rows(*op);
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
