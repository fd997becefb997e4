// Which accesses TMA can make, and with what description of the array.
#pragma once

#include "ir/access.h"
#include "transforms/remarks.h"

namespace tile2cu::transforms {

/// The most elements along one axis that a TMA copy moves.
constexpr int64_t kLongestBox = 256;

/// Empty if TMA can move the tile of `access`, or parts of it, to or from `buffer`. Assumes no alignment, and says
/// nothing of memory order.
std::optional<Obstacle> tma_obstacle(const Kernel& kernel, const Op& access, const Buffer& buffer, Assumptions& facts);
/// The same, if all that it needs were aligned.
std::optional<Obstacle> obstacle_to_aligned_tma(const Kernel& kernel, const Op& access, const Buffer& buffer,
                                                Assumptions& facts);
inline bool suits_tma(const Kernel& kernel, const Op& access, const Buffer& buffer, Assumptions& facts) {
  return !tma_obstacle(kernel, access, buffer, facts);
}

/// Gives an access that suits TMA its tensor map. The alignment of a load is assumed; that of a store becomes the
/// condition of its map.
void attach_tensor_map(Kernel& kernel, Op& access, const Buffer& buffer, Assumptions& facts);

/// The load whose only use is to be rounded to `tile`, if the target's TMA could do that on the way; else null.
Op* rounded_load(const Kernel& kernel, const Value* tile);

/// Whether the elements that a load leaves out are zero, which is all that asynchronous copies can fill in.
bool pads_with_zero(const Access& access);

}  // namespace tile2cu::transforms
