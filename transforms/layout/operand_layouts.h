// Layouts that suit a product's operands, and the direction in which they are loaded.
#pragma once

#include "transforms/passes.h"

namespace tile2cu::transforms {

/// Whether `tile` is computed from a load whose neighbours in memory lie along `axis`.
bool is_loaded_along(const Value* tile, int axis);
/// Whether threads make an operand in their registers, by arithmetic or by joining tiles.
bool is_computed(const Value* operand);
/// Whether they handle it for each run of a product in a loop, since no copy can deliver it as the atom needs it.
bool passes_through_registers(const Kernel& kernel, const Op& product, unsigned index);

/// The layout in which tensor cores take a first operand of that type; none if they cannot take it from registers.
std::optional<Layout> fragment_layout(const Op& product);
/// Whether a product does better to have its first operand computed in that layout than to read it from a buffer.
bool wants_fragments(const Kernel& kernel, const Op& product);

/// An atom that cannot transpose needs k along the rows. For an operand that is loaded the other way, this is the
/// layout in which lanes run along the rows of the array and each thread writes whole vectors along k.
std::optional<Layout> turning_layout(const Value* operand, int k_axis, int warps);

/// For the sum of a product without tensor cores, if it matters to how the operands are read: square patches where each
/// thread has many sums, and else neighbouring lanes on neighbouring rows of an operand that is loaded along k.
std::optional<Layout> thread_mma_layout(const Op& product, int warps);

}  // namespace tile2cu::transforms
