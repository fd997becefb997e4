#include "ir/clone.h"

namespace tile2cu::ir {

Op* Cloner::clone(const Op& op, Builder& builder) {
  Values operands;
  for (Value* operand : op.operands()) operands.push_back((*this)[operand]);
  Op* copy = builder.create(op.kind, operands, {}, op.attributes);
  copy->location = op.location;
  copy->placement = op.placement;
  for (const Value* result : op.results()) map(result, &copy->add_result(result->type)->describe_as(*result));
  for (const auto& region : op.regions()) clone(*region, copy->add_region());
  return copy;
}

void Cloner::clone(const Block& from, Block& to) {
  for (const Value* argument : from.arguments())
    map(argument, &to.add_argument(argument->type)->describe_as(*argument));
  Builder builder(to, nullptr);
  for (const Op* op : from.ops()) clone(*op, builder);
}

Value* Cloner::clone_with_operands(Value* value, const Block& scope, Builder& builder) {
  if (value && !copies_.contains(value) && value->op() && scope.contains(value->block())) {
    for (Value* operand : value->op()->operands()) clone_with_operands(operand, scope, builder);
    clone(*value->op(), builder);
  }
  return (*this)[value];
}

std::unique_ptr<Kernel> clone(const Kernel& kernel) {
  auto copy = std::make_unique<Kernel>();
  copy->signature = kernel.signature;
  Cloner().clone(kernel.body, copy->body);
  for (const Value* parameter : kernel.body.arguments())
    copy->schedule.host.add_argument(parameter->type, parameter->name);
  return copy;
}

}  // namespace tile2cu::ir
