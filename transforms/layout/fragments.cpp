#include "transforms/layout/fragments.h"

#include "ir/analysis/effects.h"
#include "ir/fragments.h"

namespace tile2cu::transforms {

std::optional<Layout> fragment_layout(const Op& product) {
  const auto& split = product.as<MmaAttributes>();
  const Type& type = product.operand(0)->type;
  if (split.unit == MmaUnit::Scalar || split.column_warps != 1 || type.element.bytes() == 1) return std::nullopt;
  return operand_layout(type, split.row_warps);
}

bool wants_fragments(const Op& product) {
  // With the other operand at rest, the loop needs no barrier then.
  const Op* loop = enclosing_loop(product);
  return loop && fragment_layout(product) && defined_by(product.operand(0), OpKind::Elementwise) &&
         product.operand(0)->block() == product.block() &&
         !loop->region().contains(trace_axes(product.operand(1)).tile->block());
}

}  // namespace tile2cu::transforms
