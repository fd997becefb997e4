// The hardware's exponential flushes a subnormal result, and keeping one takes three more instructions. They go where
// no such result can occur, or where nothing could tell it from zero. The weights of a softmax, which are only summed
// and narrowed, become squares instead: that keeps subnormals for one instruction, and costs a bit or two that nothing
// shows.
//
//   %e = exp2 %x                   %e = exp2 flush_subnormals %x
//   %sum = add %e, %one      ->    %sum = add %e, %one
#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <numbers>

#include "ir/analysis/signs.h"
#include "ir/builder.h"
#include "ir/reductions.h"
#include "ir/schedule.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// Whether the result of `use` is the same for a subnormal float as for zero.
bool absorbs(const Use& use) {
  constexpr double kLeastAbsorbing = 0x1p-100;
  const Op& user = *use.user;
  if (is_view(user)) return llvm::all_of(user.result()->uses(), absorbs);
  if (!user.is(OpKind::Elementwise) || user.as<Arithmetic>().rounding != Rounding::Nearest) return false;
  if (user.is(Math::Convert)) {
    const Element to = user.result()->element();
    return to == Scalar::F16 || to == Scalar::E4M3 || to == Scalar::E5M2 || (to.is_integer() && !to.is_bool());
  }
  const auto other = user.is(Math::Add) || user.is(Math::Sub) ? constant_of(user.operand(1 - use.index)) : std::nullopt;
  return other && std::abs(other->real) >= kLeastAbsorbing;
}

/// Whether all its numbers are at least `floor`, which is below -1.
bool stays_above(const Value* value, double floor) {
  const Signs signs = signs_of(value);
  if (!signs.may_be_negative || !signs.may_be_large) return true;
  const Op* op = value->op();
  return op && is_maximum(*op) && llvm::any_of(op->operands(), [&](const Value* operand) {
           const auto bound = constant_of(operand);
           return bound && bound->real >= floor;
         });
}

/// The errors of a long sum and of a conversion to 16 bits or fewer are far larger than those of a square.
struct Readers {
  bool narrows = false, are_coarse = true;

  void add(const Value* value) {
    constexpr int64_t kFewestTerms = 32;
    for (const Use& use : value->uses()) {
      const Op& user = *use.user;
      const Op* step = user.is(OpKind::Reduce) ? plain_step_of(user) : nullptr;
      if (is_view(user) || user.is(Math::Select)) {
        add(user.result());
      } else if (user.is(Math::Convert) && user.result()->element().is_floating() &&
                 user.result()->element().bytes() <= 2) {
        narrows = true;
      } else {
        are_coarse &= step && step->is(Math::Add) && value->shape()[user.as<Reduction>().axis] >= kFewestTerms;
      }
    }
  }
};

/// `exponent / 2`, exactly, and in as many instructions as `exponent`; null if it takes more.
Value* halved(Value* exponent, Builder& builder) {
  const auto half = [&](Value* value) {
    return builder.math(Arithmetic{Math::Mul, Rounding::Unfused}, {value, builder.real(Scalar::F32, 0.5)});
  };
  const auto is_small = [&](const Value* value) { return value->type.size() * 8 <= exponent->type.size(); };
  const Op* op = exponent->uses().size() == 1 ? defined_by(exponent, OpKind::Elementwise) : nullptr;
  if (!op || !op->as<Arithmetic>().has_default_modes()) return nullptr;
  if (op->is(Math::Sub) && is_small(op->operand(1)) && !is_small(op->operand(0))) {
    return builder.math(Math::Fma, {op->operand(0), builder.real(Scalar::F32, 0.5),
                                    builder.math(Math::Negate, {half(op->operand(1))})});
  }
  if (op->is(Math::Fma) && is_small(op->operand(1)) && is_small(op->operand(2)))
    return builder.math(Math::Fma, {op->operand(0), half(op->operand(1)), half(op->operand(2))});
  return nullptr;
}

bool are_weights(const Value* powers) {
  Readers readers;
  readers.add(powers);
  return readers.narrows && readers.are_coarse;
}

/// The approximate `exp` may always be one, whatever reads it.
void make_square(Op& op) {
  if (op.is(Math::Exp2) && !are_weights(op.result())) return;
  Builder builder(&op);
  Value* exponent = op.is(Math::Exp2)
                        ? halved(op.operand(0), builder)
                        : builder.math(Math::Mul, {op.operand(0), builder.real(Scalar::F32, std::numbers::log2e / 2)});
  if (!exponent) return;
  Value* root = builder.math(Arithmetic{.math = Math::Exp2, .flush_subnormals = true}, {exponent});
  root->name = "root";
  op.result()->replace_uses_with(
      &builder.math(Arithmetic{Math::Mul, Rounding::Unfused}, {root, root})->describe_as(*op.result()));
}

}  // namespace

void flush_harmless_subnormals(Kernel& kernel, const Plan& /*plan*/) {
  constexpr double kLowestPower = -126, kLowestLogarithm = -87;
  for (Op* op : collect(kernel.body, OpKind::Elementwise)) {
    auto& arithmetic = op->as<Arithmetic>();
    const bool is_natural = op->is(Math::Exp) && arithmetic.rounding == Rounding::Approximate;
    if ((!is_natural && !op->is(Math::Exp2)) || op->result()->element() != Scalar::F32) continue;
    arithmetic.flush_subnormals |= llvm::all_of(op->result()->uses(), absorbs) ||
                                   stays_above(op->operand(0), is_natural ? kLowestLogarithm : kLowestPower);
    if (!arithmetic.flush_subnormals && !op->result()->type.is_scalar() && kernel.may_fuse()) make_square(*op);
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
