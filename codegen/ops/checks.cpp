// The calls that let the emulator check a program's promises. Code for the GPU has none.
#include <llvm/ADT/Sequence.h>

#include "codegen/statements.h"

namespace tile2cu::codegen {
namespace {

bool is_needless(const Op& op, ScalarAnalysis& facts) {
  const std::string& function = op.as<CheckAttributes>().function;
  if (function == "check_that") return integer_of(op.operand(0)) == 1;
  const auto extent = function == "check_inside" ? integer_of(op.operand(2)) : std::nullopt;
  if (!extent) return false;
  // Generated code cuts an access off at a constant length that the tile does not divide.
  const int64_t length = *integer_of(op.operand(1));
  return *extent % length != 0 || facts.range(op.operand(0)).within({0, *extent - length});
}

}  // namespace

void write_check(Frame& frame, const Op& op) {
  if (is_needless(op, frame.facts)) return;
  const auto& check = op.as<CheckAttributes>();
  const Value* subject = op.operand(0);
  const auto write = [&](const Coordinates& at) {
    llvm::SmallVector<Expr> arguments{frame.element(subject, at)};
    for (const Value* operand : op.operands().drop_front()) arguments.push_back(frame.widened(operand));
    if (!check.text.empty()) arguments.emplace_back(in_quotes(check.text));
    frame.out.line(call(check.function, arguments), ";");
  };
  if (subject->type.is_scalar()) return write({});
  const Layout layout =
      subject->storage == Storage::Registers
          ? subject->layout
          : blocked_layout(subject->shape(), llvm::to_vector(llvm::seq(subject->type.rank())), 1, frame.team.warps);
  frame.repeat("r", layout.registers(), 1, [&](const Index& r) {
    const Coordinates at = frame.coordinates(layout, r);
    frame.out.guarded(Frame::is_inside(layout, subject->shape(), at), [&] { write(at); });
  });
}

}  // namespace tile2cu::codegen
