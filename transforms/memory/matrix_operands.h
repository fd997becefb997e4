// Whether a product can read an operand where it lies, and from what kind of buffer.
#pragma once

#include "transforms/passes.h"

namespace tile2cu::transforms {

struct OperandPlan {
  /// For the tile that the operand is a view of.
  Buffer buffer;
  MatrixForm form;
};

/// Reading operand `index` of `product` through a copy of `bottom` whose columns are `column_axis`.
std::optional<OperandPlan> plan_operand(const Op& product, unsigned index, const Value* bottom, int column_axis);
/// The same where threads load their own elements, which they can from any buffer. The copy is of the tile that
/// `trace_axes` finds.
OperandPlan plan_for_loads(const Kernel& kernel, const Op& product, unsigned index, int column_axis);
/// The loaded tile of whose interleaved members the operand is one, if threads can read it there; else null.
Value* interleaved_source(const Op& product, unsigned index);
OperandPlan plan_for_member(const Op& product, unsigned index);

}  // namespace tile2cu::transforms
