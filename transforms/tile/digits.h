// Quotients and remainders of a tile that is linear in its coordinates: the digits of a flattened index.
#pragma once

#include "ir/builder.h"
#include "transforms/analysis/assumptions.h"

namespace tile2cu::transforms {

/// Whether `op` divides a tile by a scalar with a known factor, or takes the remainder: by `/`, `%`, `>>` or `&`.
bool takes_digits(const Op& op, ScalarAnalysis& facts);

/// An axis that is to become two, of which the inner has this length.
struct AxisCut {
  int axis;
  int64_t length;
};

struct Digits {
  /// The result, with as few coordinates under the division as can be; null if that is all of them.
  Value* value = nullptr;
  /// No coordinate is left under the division.
  bool is_linear = false;
  /// With this, more would come out.
  std::optional<AxisCut> cut;
};

/// Of an operation that `takes_digits` would accept with these operands.
Digits take_digits(Math math, Value* dividend, Value* divisor, Builder& builder, Assumptions& facts);

}  // namespace tile2cu::transforms
