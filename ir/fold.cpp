// The builder's algebra. Floating operations fold only where every bit stays the same.
#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"

namespace tile2cu::ir {
namespace {

bool holds_every_value(Element wide, Element narrow) {
  if (wide.is_integer() && narrow.is_integer()) {
    if (wide.is_signed_integer() == narrow.is_signed_integer()) return wide.bits() >= narrow.bits();
    return wide.is_signed_integer() && wide.bits() > narrow.bits();
  }
  return narrow.is_floating() && (wide == Scalar::F64 || (wide == Scalar::F32 && narrow.bytes() < 4));
}

}  // namespace

Value* Builder::fold(Arithmetic arithmetic, llvm::ArrayRef<Value*> operands, const Type& result) {
  llvm::SmallVector<Constant, 3> constants;
  for (const Value* operand : operands) {
    if (const auto number = constant_of(operand)) constants.push_back(*number);
  }
  Value* const a = operands[0];
  if (constants.size() == operands.size() && !(arithmetic.math == Math::Convert && a->element() == result.element)) {
    if (const auto number = evaluate(arithmetic, constants, a->element(), result.element)) {
      Value* folded = constant(result.element, *number);
      // A named length stays named when it is widened.
      if (arithmetic.math == Math::Convert && result.element.is_integer() && integer_of(a) == number->integer) {
        folded->name = a->name;
      }
      return broadcast(folded, result.shape);
    }
  }

  Value* simpler = nullptr;
  if (arithmetic.math == Math::Select) {
    simpler = fold_select(a, operands[1], operands[2]);
  } else if (arithmetic.math == Math::Convert) {
    simpler = fold_convert(a, result.element);
  } else if (arithmetic.math == Math::Bitcast) {
    simpler = a->element() == result.element ? a : nullptr;
  } else if (arithmetic.math == Math::Not) {
    const Op* inner = defined_by(a, OpKind::Elementwise);
    if (inner && inner->is(Math::Not)) return inner->operand(0);
    const auto negated = inner ? opposite(inner->as<Arithmetic>().math) : std::nullopt;
    if (negated && !inner->operand(0)->element().is_floating()) simpler = math(*negated, inner->operands());
  } else if (operands.size() == 2 && !a->element().is_floating()) {
    simpler = fold_integers(arithmetic.math, a, operands[1]);
  }
  return simpler ? broadcast(simpler, result.shape) : nullptr;
}

Value* Builder::fold_integers(Math operation, Value* a, Value* b) {
  const auto left = integer_of(a), right = integer_of(b);
  const int64_t all_ones = wrap(-1, a->element());
  switch (operation) {
    case Math::Add:
    case Math::Xor:
      return left == 0 ? b : right == 0 ? a : nullptr;
    case Math::Sub:
      return a == b ? zero(a->type) : right == 0 ? a : nullptr;
    case Math::Offset:
    case Math::ShiftLeft:
    case Math::ShiftRight:
      return right == 0 ? a : nullptr;
    case Math::Mul:
      return left == 1 || right == 0 ? b : right == 1 || left == 0 ? a : nullptr;
    case Math::Div:
    case Math::FloorDiv:
    case Math::CeilDiv:
      return right == 1 ? a : nullptr;
    case Math::Remainder:
      return right == 1 ? zero(a->type) : nullptr;
    case Math::And:
      return left == all_ones || right == 0 || a == b ? b : right == all_ones || left == 0 ? a : nullptr;
    case Math::Or:
      return left == 0 || right == all_ones || a == b ? b : right == 0 || left == all_ones ? a : nullptr;
    case Math::Max:
    case Math::Min:
      return a == b ? a : nullptr;
    default:
      return nullptr;
  }
}

Value* Builder::fold_select(Value* condition, Value* a, Value* b) {
  if (const auto known = integer_of(condition)) return *known ? a : b;
  if (a == b) return a;
  if (!a->element().is_bool()) return nullptr;
  if (integer_of(b) == 0) return math(Math::And, {condition, a});
  if (integer_of(a) == 1) return math(Math::Or, {condition, b});
  if (integer_of(a) == 0) return math(Math::And, {math(Math::Not, {condition}), b});
  if (integer_of(b) == 1) return math(Math::Or, {math(Math::Not, {condition}), a});
  return nullptr;
}

Value* Builder::fold_convert(Value* value, Element to) {
  if (value->element() == to) return value;
  const Op* inner = defined_by(value, Math::Convert);
  if (!inner) return nullptr;
  Value* source = inner->operand(0);
  const Element from = source->element(), through = value->element();
  const bool pointers = from.is_pointer() && through.is_pointer() && to.is_pointer();
  const bool truncates = from.is_integer() && through.is_integer() && to.is_integer() && !to.is_bool() &&
                         !through.is_bool() && to.bits() <= through.bits();
  return pointers || truncates || holds_every_value(through, from) ? convert(source, to) : nullptr;
}

}  // namespace tile2cu::ir
