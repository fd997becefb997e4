// What follows from knowing one scalar condition.
#pragma once

#include "transforms/passes.h"

namespace tile2cu::transforms {

/// A scalar bool, and its value.
struct Fact {
  Value* condition;
  bool truth;
};

/// The facts that `fact` consists of, none of which is a negation or can be split further.
llvm::SmallVector<Fact> conjuncts_of(const Fact& fact);

/// What `condition` must be, given `fact`.
std::optional<bool> implied(Value* condition, const Fact& fact);

/// The side of the `select` or the `If` that gives `value`, if `fact` decides that; else null.
Value* chosen_under(const Value* value, const Fact& fact);

}  // namespace tile2cu::transforms
