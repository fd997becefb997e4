#include "ir/tokens.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "ir/schedule.h"

namespace tile2cu::ir {

Value* token_of(Op& op) {
  if (op.result_count() && is_token(op.results().back())) return op.results().back();
  return op.add_result({Scalar::Token});
}

Value* placeholder_for(const Value& value, Builder& builder) {
  Value* zero = builder.zero(value.type);
  if (!value.type.is_scalar()) zero->storage = Storage::Rematerialized;
  return zero;
}

Value* carry_out(Value* value, const Block& outer) {
  while (value->block() != &outer) {
    Op& control = *value->block()->parent();
    if (is_loop(control)) {
      Builder before(&control);
      Value* argument = add_carried(control, placeholder_for(*value, before));
      set_next(&argument->describe_as(*value), value);
    } else {
      for (const auto& region : control.regions()) {
        Builder at_end(region->yield());
        region->yield()->add_operand(region.get() == value->block() ? value : placeholder_for(*value, at_end));
      }
      control.add_result(value->type);
    }
    value = &control.results().back()->describe_as(*value);
  }
  return value;
}

bool is_in_flight(const Value* sum) {
  if (const auto iter_arg = carried(sum))
    return iter_arg->next_value() != sum && iter_arg->next_value()->op() && is_in_flight(iter_arg->next_value());
  const Op* source = defined_by(sum, OpKind::Mma);
  return source && is_asynchronous_mma(*source) && !source->as<MmaAttributes>().partial_columns;
}

std::vector<Op*> awaited_by(const Op& wait) {
  llvm::SetVector<const Value*> values(wait.operands().begin(), wait.operands().end());
  llvm::SetVector<Op*, std::vector<Op*>> awaited;
  for (size_t i = 0; i < values.size(); ++i) {
    const Value* value = values[i];
    if (const auto iter_arg = carried(value)) {
      values.insert(iter_arg->initial_value());
      values.insert(iter_arg->next_value());
    } else if (const Op* branch = defined_by(value, OpKind::If)) {
      for (const auto& region : branch->regions()) values.insert(region->yield()->operand(value->index()));
    } else if (value->op() && (is_asynchronous_mma(*value->op()) || value->op()->is(OpKind::CopyAsync))) {
      awaited.insert(value->op());
    }
  }
  return awaited.takeVector();
}

}  // namespace tile2cu::ir
