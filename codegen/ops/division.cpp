// The division of many elements by one number, such as a row by its sum. An ordinary division finds a reciprocal and
// branches for each element, and is slow for zeros. Here the reciprocal is shared, and all operands are checked at
// once.
#include "codegen/statements.h"

namespace tile2cu::codegen {

void write_shared_division(Frame& frame, const Op& op) {
  const Variable target = frame.declare(op.result());
  const auto for_each = [&](llvm::function_ref<void(const Expr&, const Expr&, const Expr&)> write) {
    frame.repeat("r", target.size, 1, [&](const Index& r) {
      const Coordinates at = frame.coordinates(op.result()->layout, r);
      const Expr dividend = frame.element(op.operand(0), at);
      write(target[r], dividend, frame.element(op.operand(1), at));
    });
  };
  Writer& out = frame.out;
  const std::string is_moderate = out.name(cat("is_moderate|", target.name.text, "_is_moderate"));
  out.line("bool ", is_moderate, " = true;");
  for_each([&](const Expr& /*quotient*/, const Expr& a, const Expr& b) {
    out.line(is_moderate, " &= ", call("are_moderate", {a, b}), ";");
  });
  const auto divide = [&](bool quickly) {
    for_each([&](const Expr& quotient, const Expr& a, const Expr& b) {
      out.line(quotient, " = ", quickly ? call("divide_moderate", {a, b}) : binary(a, "/", b), ";");
    });
  };
  out.if_else(is_moderate, [&] { divide(true); }, [&] { divide(false); });
}

}  // namespace tile2cu::codegen
