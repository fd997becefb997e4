#include "ir/analysis/signs.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>

#include "ir/schedule.h"

namespace tile2cu::ir {
namespace {

constexpr int kSignSearchDepth = 8;

Signs signs_of(const Value* value, int depth);

/// Whether `upper` is a maximum that takes `lower` in.
bool is_at_least(const Value* upper, const Value* lower, int depth) {
  if (upper == lower) return true;
  const Op* op = upper->op();
  if (!op || depth > kSignSearchDepth) return false;
  const Op* step = op->is(OpKind::Reduce) ? sole_step_of(*op) : op;
  return ((step && is_maximum(*step)) || op->is(OpKind::Broadcast)) &&
         llvm::any_of(op->operands(), [&](const Value* part) { return is_at_least(part, lower, depth + 1); });
}

Signs of_product(const Signs& a, const Signs& b) {
  return {(a.may_be_negative && b.may_be_positive) || (a.may_be_positive && b.may_be_negative),
          (a.may_be_positive && b.may_be_positive) || (a.may_be_negative && b.may_be_negative),
          a.may_be_large || b.may_be_large};
}

Signs unbounded(const Signs& signs) { return {signs.may_be_negative, signs.may_be_positive}; }

Signs of_elementwise(const Op& op, int depth) {
  const auto of = [&](unsigned index) { return signs_of(op.operand(index), depth + 1); };
  switch (op.as<Arithmetic>().math) {
    case Math::Convert:
      return of(0);
    case Math::Negate:
      return of(0).negated();
    case Math::Abs:
    case Math::Sqrt:
      return {false, true, of(0).may_be_large};
    case Math::Exp:
    case Math::Exp2:
      return {false, true, of(0).may_be_positive};
    case Math::Add:
      return unbounded(of(0) | of(1));
    case Math::Sub:
      if (is_at_least(op.operand(1), op.operand(0), depth)) return {true, false};
      return unbounded(of(0) | of(1).negated());
    case Math::Mul:
      return op.operand(0) == op.operand(1) ? Signs{false, true, of(0).may_be_large} : of_product(of(0), of(1));
    case Math::Div:
      return unbounded(of_product(of(0), of(1)));
    case Math::Max:
    case Math::MaxNan:
    case Math::Min:
    case Math::MinNan:
    case Math::Select: {
      const Signs a = of(op.operands().size() - 2), b = of(op.operands().size() - 1);
      Signs either = a | b;
      // Where NaN is skipped, only a constant is sure to take part.
      const Signs& bound = constant_of(op.operand(0)) ? a : constant_of(op.operand(1)) ? b : either;
      if (is_maximum(op)) either.may_be_negative = bound.may_be_negative;
      if (op.is(Math::Min) || op.is(Math::MinNan)) either.may_be_positive = bound.may_be_positive;
      return either;
    }
    default:
      return {};
  }
}

Signs signs_of(const Value* value, int depth) {
  const Element type = value->element();
  if (!type.is_floating()) return {type.is_signed_integer(), true, !type.is_bool()};
  if (type.is_microscaling()) return {type == Scalar::E2M1};
  if (const auto number = constant_of(value)) return {number->real < 0, number->real > 0, std::abs(number->real) > 1};
  const Op* op = value->op();
  if (!op || depth > kSignSearchDepth) return {};
  if (is_view(*op)) return signs_of(op->operand(0), depth);
  if (op->is(OpKind::Elementwise)) return of_elementwise(*op, depth);
  if (op->is(OpKind::If)) {
    const auto of = [&](unsigned side) {
      return signs_of(op->region(side).yield()->operand(value->index()), depth + 1);
    };
    return of(0) | of(1);
  }
  const Op* step = op->is(OpKind::Reduce) || op->is(OpKind::Scan) ? sole_step_of(*op) : nullptr;
  return step && step->is(Math::Add) ? unbounded(signs_of(op->operand(0), depth + 1)) : Signs{};
}

}  // namespace

Signs signs_of(const Value* value) { return signs_of(value, 0); }

const Op* sole_step_of(const Op& combination) {
  const Block& function = combination.region();
  const Op* step = function.front();
  return step->next() == function.yield() && llvm::equal(step->operands(), function.arguments()) &&
                 llvm::equal(function.yield()->operands(), step->results())
             ? step
             : nullptr;
}

}  // namespace tile2cu::ir
