// Which way an integer moves when another one rises.
#pragma once

#include "ir/analysis/scalars.h"
#include "ir/builder.h"

namespace tile2cu::ir {

/// Rising and falling include staying.
enum class Trend : uint8_t { Flat = 0, Rising = 1, Falling = 2, Mixed = Rising | Falling };

/// How the result of `op` follows its operand at `index` while the others stay.
Trend monotonicity(const Op& op, unsigned index, ScalarAnalysis& facts);

/// How `value` follows `sources` if nothing wraps, and if factors of unknown sign are positive. For choices that
/// serve speed alone.
Trend likely_trend(Value* value, llvm::ArrayRef<Value*> sources, ScalarAnalysis& facts);

/// A scalar that no element of a tile of integers lies above, or below; null if that takes looking at the elements.
Value* extreme_element(Value* tile, bool is_largest, Builder& builder, ScalarAnalysis& facts);

}  // namespace tile2cu::ir
