#include "ir/lengths.h"

namespace tile2cu::ir {
namespace {

llvm::StringRef inherited_name(const Op& op, const Type& result, int axis) {
  const auto from = [&](const Value* operand, int own) {
    const bool agrees =
        operand && own >= 0 && own < operand->type.rank() && operand->shape()[own] == result.shape[axis];
    return agrees ? operand->type.length_name(own) : llvm::StringRef();
  };
  switch (op.kind) {
    case OpKind::Permute:
      return from(op.operand(0), op.as<AxisOrder>().order[axis]);
    case OpKind::Reshape: {
      // A pass may give it its operand later.
      if (!op.operand(0)) return {};
      const auto axes = match_axes(result.shape, op.operand(0)->shape());
      return axes ? from(op.operand(0), (*axes)[axis]) : "";
    }
    case OpKind::Mma:
      if (const auto name = from(op.operand(axis + 1 == result.rank() ? 1 : 0), axis); !name.empty()) return name;
      return from(op.operand(2), axis);
    default:
      for (const Value* operand : op.operands().drop_front(op.is(OpKind::Gather))) {
        if (const auto name = from(operand, axis); !name.empty() && operand->type.rank() == result.rank()) return name;
      }
      return {};
  }
}

}  // namespace

void copy_length_names(Type& to, const Type& from) {
  const auto axes = match_axes(to.shape, from.shape);
  for (int axis = 0; axes && axis < to.rank(); ++axis) {
    if ((*axes)[axis] >= 0) to.name_length(axis, from.length_name((*axes)[axis]));
  }
}

void inherit_length_names(const Op& op) {
  if (op.operands().empty()) return;
  for (Value* result : op.results()) {
    Type& type = result->type;
    for (int axis = 0; axis < type.rank(); ++axis) {
      if (type.length_name(axis).empty()) type.name_length(axis, inherited_name(op, type, axis));
    }
  }
}

}  // namespace tile2cu::ir
