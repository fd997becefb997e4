// Writes pointers and positions that a counted loop advances by a fixed step as functions of its index, so that their
// accesses can be recovered and run ahead. Plain scalars keep their form, except in the loop of an MMA.
//
//   for %row, %start (%pointers) {             for %row {
//     yield (offset %pointers, 64)               %pointers = offset %start, (mul %row, 64)
//   }                                          }
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/scalars.h"
#include "ir/builder.h"
#include "transforms/analysis/assumptions.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"
#include "transforms/simplify/licm.h"

namespace tile2cu::transforms {
namespace {

/// How many iterations came before the present one.
Value* iterations_done(const Op& loop, Builder& builder, ScalarAnalysis& facts) {
  Value* index = loop.region().argument(0);
  const bool is_near = facts.range(index).high - facts.range(loop.operand(0)).low <= INT64_MAX;
  const auto wide = [&](Value* value) { return builder.convert(value, is_near ? Scalar::I64 : Scalar::U64); };
  return builder.math(Math::Div,
                      {builder.math(Math::Sub, {wide(index), wide(loop.operand(0))}), wide(loop.operand(2))});
}

/// `start + count * step`. The product alone may overflow if it carries a signed sum across zero.
Value* advanced(Value* start, Value* count, Value* step, Builder& builder, Assumptions& facts) {
  const Element type = start->element();
  const auto in = [&](Element unit) {
    Value* distance = builder.math(Math::Mul, {builder.convert(count, unit), builder.convert(step, unit)});
    return type.is_pointer() ? builder.math(Math::Offset, {start, distance})
                             : builder.math(Math::Add, {builder.convert(start, unit), distance});
  };
  if (type.is_pointer()) return in(Scalar::I64);
  const auto is_natural = [&](Value* value) {
    return type.bits() == 64 ? facts.require_natural(value) : facts.range(value).low >= 0;
  };
  if (!type.is_signed_integer() || (is_natural(step) && is_natural(start))) return in(type);
  if (type.bits() == 64) return builder.convert(in(Scalar::U64), type);
  return builder.convert(builder.assume(in(Scalar::I64), {.lowest = INT32_MIN, .highest = INT32_MAX}), type);
}

void close(Op& loop, const IterArg& iter_arg, Assumptions& facts) {
  Value* increment = increment_of(iter_arg.argument);
  const Element type = iter_arg.argument->element();
  if (!increment || !(type.is_pointer() || (type.is_integer() && type.bits() >= 32))) return;
  increment = without_broadcast(increment);
  if (!increment->type.is_scalar() || !hoist_if_invariant(increment, loop)) return;

  Builder builder(loop.region().front());
  builder.location = iter_arg.next_value()->op()->location;
  Value* present = advanced(iter_arg.initial_value(), iterations_done(loop, builder, facts), increment, builder, facts);
  if (present->name.empty()) present->name = iter_arg.argument->name;
  iter_arg.argument->replace_uses_with(present);
}

}  // namespace

void close_inductions(Kernel& kernel, const Plan& plan) {
  Assumptions facts(kernel, plan);
  for (Op* loop : llvm::to_vector(llvm::reverse(collect(kernel.body, OpKind::For)))) {
    const bool has_product = !collect(loop->region(), OpKind::Mma).empty();
    for (unsigned i = 0; i < loop->result_count(); ++i) {
      if (has_product || !loop->result(i)->type.is_scalar()) close(*loop, carried(*loop, i), facts);
    }
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
