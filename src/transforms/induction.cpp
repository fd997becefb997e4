// Writes pointers and positions that a counted loop advances by a fixed step as functions of its index, so that their
// accesses can be recovered and run ahead. Plain scalars keep their form, except in the loop of a product.
#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"
#include "ir/facts.h"
#include "transforms/passes.h"
#include "transforms/support/dead_code.h"

namespace tile2cu::transforms {
namespace {

/// Whether `value` is the same in all iterations; if so, it is defined before the loop afterwards.
bool hoist(Value* value, Op& loop, int depth = 0) {
  constexpr int kSearchDepth = 8;
  if (!loop.region().contains(value->block())) return true;
  Op* op = value->op();
  const bool is_safe = op && (op->is(OpKind::Constant) || op->is(OpKind::Broadcast) || op->is(Math::Convert) ||
                              op->is(Math::Mul) || op->is(Math::Add));
  if (!is_safe || depth > kSearchDepth ||
      !llvm::all_of(op->operands(), [&](Value* operand) { return hoist(operand, loop, depth + 1); }))
    return false;
  op->move_before(&loop);
  return true;
}

void close(Op& loop, const Carried& faces) {
  Value* increment = increment_of(faces.argument);
  const Element type = faces.argument->element();
  if (!increment || !(type.is_pointer() || (type.is_integer() && type.bits() >= 32)) || !hoist(increment, loop)) return;
  if (const Op* stretch = defined_by(increment, OpKind::Broadcast)) increment = stretch->operand(0);
  if (!increment->type.is_scalar()) return;

  Builder builder(loop.region().front());
  builder.location = faces.next_value()->op()->location;
  const auto wide = [&](Value* value) { return builder.convert(value, Scalar::I64); };
  Value* passed = builder.math(Math::Sub, {wide(loop.region().argument(0)), wide(loop.operand(0))});
  Value* count = builder.math(Math::Div, {passed, wide(loop.operand(2))});
  const Element unit = type.is_pointer() ? Scalar::I64 : type;
  Value* distance = builder.math(Math::Mul, {builder.convert(count, unit), builder.convert(increment, unit)});
  Value* present = builder.math(type.is_pointer() ? Math::Offset : Math::Add, {faces.initial_value(), distance});
  if (present->name.empty()) present->name = faces.argument->name;
  faces.argument->replace_uses_with(present);
}

}  // namespace

void close_inductions(Kernel& kernel, const Attempt& /*attempt*/) {
  for (Op* loop : llvm::to_vector(llvm::reverse(collect(kernel.body, OpKind::For)))) {
    const bool has_product = !collect(loop->region(), OpKind::Mma).empty();
    for (unsigned i = 0; i < loop->result_count(); ++i) {
      if (has_product || !loop->result(i)->type.is_scalar()) close(*loop, carried(*loop, i));
    }
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
