// Sums of floats that cannot cancel if a few scalars have the right signs.
#pragma once

#include "ir/builder.h"

namespace tile2cu::transforms {

/// The terms of a sum have one sign if an even number of these scalars are negative; or an odd number, if `is_odd`.
struct SignTest {
  ir::Values scalars;
  bool is_odd = false;

  /// There is at least one scalar.
  ir::Value* build(ir::Builder& builder) const;
};

/// For an `Add` or a `Sub`, by scalars that are defined outside `scope`. None if other values decide the signs too.
std::optional<SignTest> test_for_one_sign(const ir::Op& sum, const ir::Block& scope);

}  // namespace tile2cu::transforms
