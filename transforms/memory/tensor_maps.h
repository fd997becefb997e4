// Which accesses TMA can make, and with what description of the array.
#pragma once

#include "ir/access.h"
#include "transforms/remarks.h"

namespace tile2cu::transforms {

/// Empty if TMA can move the tile of `access`, or parts of it, to or from `buffer`; what that needs is then assumed.
/// Says nothing of memory order.
std::optional<Obstacle> tma_obstacle(const Kernel& kernel, const Op& access, const Buffer& buffer, Assumptions& facts);
inline bool suits_tma(const Kernel& kernel, const Op& access, const Buffer& buffer, Assumptions& facts) {
  return !tma_obstacle(kernel, access, buffer, facts);
}

/// Gives an access that suits TMA its tensor map.
void attach_tensor_map(Kernel& kernel, Op& access, const Buffer& buffer, Assumptions& facts);

/// Whether the elements that a load leaves out are zero, which is all that asynchronous copies can fill in.
bool pads_with_zero(const Access& access);

}  // namespace tile2cu::transforms
