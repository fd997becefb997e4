// The addresses of the operands that threads load for themselves.
#include "codegen/ops/mma.h"

namespace tile2cu::codegen {

OperandPart::OperandPart(Frame& frame, const Value* operand, const Coordinates& first, int64_t member)
    : frame_(frame), operand_(operand), member_(member) {
  const Buffer& buffer = buffer_of(operand);
  if (!buffer.swizzle) return;
  const Frame::Place corner = in_buffer(first);
  if (!corner.row.without_threads().is_zero() || !corner.column.without_threads().is_zero()) return;
  const std::string name = frame.out.name(buffer.name + "_part");
  frame.out.define("const auto", name, corner.call("from"));
  name_ = name;
}

Expr OperandPart::element(const Coordinates& at) const {
  return name_.empty() ? place(at).element() : unary("*", address(at));
}

Frame::Place OperandPart::in_buffer(const Coordinates& at) const {
  Frame::Place place = frame_.place(operand_, at);
  place.column = place.column + -member_;
  return place;
}

Frame::Place OperandPart::place(const Coordinates& at) const {
  const Frame::Place whole = in_buffer(at);
  if (name_.empty() || whole.row.has_opaque_part() || whole.column.has_opaque_part()) return whole;
  return {name_, whole.row.without_threads(), whole.column.without_threads()};
}

}  // namespace tile2cu::codegen
