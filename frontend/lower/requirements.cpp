// The rules that a program must keep at run time, and its promises. The emulator checks them; the GPU does not.
#include <llvm/Support/MathExtras.h>

#include "frontend/lower/interpreter.h"
#include "frontend/lower/refusal.h"

namespace tile2cu::frontend {
namespace {

std::string text_of(const clang::Expr* argument) {
  return llvm::cast<clang::StringLiteral>(argument->IgnoreParenCasts())->getString().str();
}

bool is_kept(int64_t number, ir::Element type, const ir::Promise& promise) {
  if (type == ir::Scalar::U64 && number < 0)
    return !promise.highest && static_cast<uint64_t>(number) % promise.divisor == 0;
  return number % promise.divisor == 0 && number >= promise.lowest.value_or(number) &&
         number <= promise.highest.value_or(number);
}

/// The constant `number` as an `element`, which must hold it or, for a mask, its complement.
ir::Value* fit(ir::Builder& builder, ir::Value* number, ir::Element element, bool is_mask) {
  const std::optional<int64_t> known = ir::integer_of(number);
  if (!known) {
    refuse("this '", cpp_type(number->element()), "' would be narrowed to '", cpp_type(element),
           "', and is no constant; cast it, or widen the tile with ct::element_cast");
  }
  const bool is_negative = *known < 0 && number->element().is_signed_integer();
  const auto magnitude = static_cast<uint64_t>(is_negative ? ~*known : *known);
  const bool has_sign = element.is_signed_integer();
  if (!llvm::isUIntN(element.bits() - (has_sign ? 1 : 0), magnitude) || (is_negative && !has_sign && !is_mask)) {
    refuse(is_negative ? std::to_string(*known) : std::to_string(magnitude), " does not fit '", cpp_type(element),
           "'; widen the elements with ct::element_cast");
  }
  return builder.convert(number, element);
}

}  // namespace

void Interpreter::add_check(const ir::CheckAttributes& check, llvm::ArrayRef<ir::Value*> operands) {
  if (!options_.on_cpu) return;
  // The function of a reduction must be free of effects.
  for (const ir::Op* outer = builder_.block().parent(); outer; outer = outer->parent()) {
    if (outer->is(ir::OpKind::Reduce) || outer->is(ir::OpKind::Scan)) return;
  }
  builder_.create(ir::OpKind::Check, operands, {}, check);
}

std::optional<Datum> Interpreter::call_requirement(const clang::CallExpr& expression, llvm::StringRef name) {
  if (name == "fit") {
    const bool is_mask = expression.getDirectCallee()->getTemplateSpecializationArgs()->get(1).getAsIntegral() != 0;
    return Datum(fit(builder_, value(expression.getArg(0)), types_.value_type(expression.getType()).element, is_mask));
  }
  if (name == "stop") {
    add_check({"check_that", text_of(expression.getArg(0))}, {builder_.boolean(false)});
    builder_.create(ir::OpKind::Trap, {}, {}, ir::Text{text_of(expression.getArg(0))});
  } else if (name == "warn") {
    kernel_.signature.warnings.push_back({builder_.location, text_of(expression.getArg(0))});
  } else if (name == "require_inside") {
    ir::Value* positions = read(expression.getArg(0)).value;
    add_check({"check_inside"}, {positions, builder_.integer(ir::Scalar::I32, 1), value(expression.getArg(1))});
  } else if (name == "require_that" || name == "require_of_constant") {
    ir::Value* holds = value(expression.getArg(0));
    const std::string rule = text_of(expression.getArg(1));
    if (ir::integer_of(holds) == 0) refuse(rule);
    if (!ir::integer_of(holds) && name == "require_that") add_check({"check_that", rule}, {holds});
  } else {
    return std::nullopt;
  }
  return Datum();
}

ir::Value* Interpreter::assume(ir::Value* operand, const ir::Promise& promise) {
  const auto known = ir::integer_of(operand);
  if (known && is_kept(*known, operand->element(), promise)) return operand;
  if (known)
    kernel_.signature.warnings.push_back({builder_.location, cat("this promise is false: the value is ", *known)});
  const char* function = promise.lowest ? "check_at_least" : promise.highest ? "check_at_most" : "check_divisible";
  const int64_t number = promise.lowest.value_or(promise.highest.value_or(promise.divisor));
  add_check({function}, {operand, builder_.integer(ir::Scalar::I64, number)});
  return builder_.assume(operand, promise);
}

void Interpreter::require_inside(const ir::Access& access, const ir::Shape& shape) {
  for (const auto [dimension, length] : llvm::zip_equal(access.dimensions, shape)) {
    add_check({"check_inside"}, {dimension.origin, builder_.integer(ir::Scalar::I32, length), dimension.extent});
  }
}

}  // namespace tile2cu::frontend
