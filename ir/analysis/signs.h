// What can be proved of the sign and the size of floating values. A fact about a tile holds for each element that is no
// NaN.
#pragma once

#include "ir/op.h"

namespace tile2cu::ir {

struct Signs {
  bool may_be_negative = true, may_be_positive = true;
  /// Whether the magnitude may be above 1.
  bool may_be_large = true;

  /// Terms with these signs cannot cancel.
  bool is_one_sided() const { return !may_be_negative || !may_be_positive; }
  Signs negated() const { return {may_be_positive, may_be_negative, may_be_large}; }
  /// Of a value that is one or the other.
  Signs operator|(const Signs& other) const {
    return {may_be_negative || other.may_be_negative, may_be_positive || other.may_be_positive,
            may_be_large || other.may_be_large};
  }
};

Signs signs_of(const Value* value);

/// Whatever it makes of NaN.
inline bool is_maximum(const Op& op) { return op.is(Math::Max) || op.is(Math::MaxNan); }

/// The operation on both arguments that is all a `Reduce` or a `Scan` does; null if it does more.
const Op* sole_step_of(const Op& combination);

}  // namespace tile2cu::ir
