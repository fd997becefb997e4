#include "frontend/lower/strides.h"

namespace tile2cu::frontend {
namespace {

/// What was converted to give `value`, or null.
ir::Value* before_conversion(const ir::Value* value) {
  const ir::Op* conversion = ir::defined_by(value, ir::Math::Convert);
  return conversion ? conversion->operand(0) : nullptr;
}

}  // namespace

ir::Value* mark_stride(ir::Builder& builder, ir::Value* stride) {
  const ir::Value* held = before_conversion(stride);
  if (!held || held->element() != ir::Scalar::U32) return stride;
  return builder.create(ir::OpKind::Elementwise, {stride}, {stride->type}, ir::Arithmetic{ir::Math::Convert})->result();
}

void restore_strides(ir::Block& body) {
  for (ir::Op* mark : ir::collect(body, ir::OpKind::Elementwise)) {
    if (!mark->is(ir::Math::Convert) || mark->result()->element() != ir::Scalar::I64 ||
        mark->operand(0)->element() != ir::Scalar::I64)
      continue;
    const ir::Value* held = before_conversion(mark->operand(0));
    ir::Value* written = held ? before_conversion(held) : nullptr;
    const bool has_sign = written && written->element().is_signed_integer();
    mark->result()->replace_uses_with(has_sign ? ir::Builder(mark).convert(written, ir::Scalar::I64)
                                               : mark->operand(0));
  }
}

}  // namespace tile2cu::frontend
