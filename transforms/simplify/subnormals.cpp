// The hardware's exponential flushes a subnormal result, and keeping one takes three more instructions. They go where
// no such result can occur, or where nothing could tell it from zero.
//
//   %e = exp2 %x                   %e = exp2 flush_subnormals %x
//   %sum = add %e, %one      ->    %sum = add %e, %one
#include <llvm/ADT/STLExtras.h>

#include <cmath>

#include "ir/analysis/signs.h"
#include "ir/schedule.h"
#include "transforms/passes.h"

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

}  // namespace

void flush_harmless_subnormals(Kernel& kernel, const Plan& /*plan*/) {
  constexpr double kLowestPower = -126, kLowestLogarithm = -87;
  for (Op* op : collect(kernel.body, OpKind::Elementwise)) {
    auto& arithmetic = op->as<Arithmetic>();
    const bool is_natural = op->is(Math::Exp) && arithmetic.rounding == Rounding::Approximate;
    if ((!is_natural && !op->is(Math::Exp2)) || op->result()->element() != Scalar::F32) continue;
    arithmetic.flush_subnormals |= llvm::all_of(op->result()->uses(), absorbs) ||
                                   stays_above(op->operand(0), is_natural ? kLowestLogarithm : kLowestPower);
  }
}

}  // namespace tile2cu::transforms
