// The first operand of a product, held in registers.
#pragma once

#include "transforms/passes.h"

namespace tile2cu::transforms {

/// The layout in which tensor cores take a first operand of that type; none if they cannot take it from registers.
std::optional<Layout> fragment_layout(const Op& product);
/// Whether a product does better to have its first operand computed in that layout than to read it from a buffer.
bool wants_fragments(const Op& product);

}  // namespace tile2cu::transforms
