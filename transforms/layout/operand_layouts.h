// Layouts that suit the direction in which a product's operands are loaded.
#pragma once

#include "transforms/passes.h"

namespace tile2cu::transforms {

/// Tensor cores need operands of 8 and 32 bits with k along the rows. For one that is loaded the other way, this is the
/// layout in which lanes run along the rows of the array and each thread writes whole vectors along k.
std::optional<Layout> turning_layout(const Value* operand, int k_axis, int warps);

/// For the sum of a product without tensor cores, if its lanes read rows that run along k: neighbouring lanes take
/// neighbouring rows, which a swizzle spreads over all banks.
std::optional<Layout> layout_across_rows(const Op& product, int warps);

}  // namespace tile2cu::transforms
