// Which accesses TMA can make, and with what description of the array.
#pragma once

#include "ir/access.h"
#include "transforms/support/assumptions.h"

namespace tile2cu::transforms {

/// Whether TMA can move the tile of `access`, or parts of it, to or from `buffer`. Says nothing of memory order.
bool suits_tma(const Kernel& kernel, const Op& access, const Buffer& buffer, Assumptions& facts);

/// Gives an access that suits TMA its tensor map.
void attach_tensor_map(Kernel& kernel, Op& access, const Buffer& buffer, Assumptions& facts);

/// Whether the elements that a load leaves out are zero, which is all that asynchronous copies can fill in.
bool pads_with_zero(const Access& access);

}  // namespace tile2cu::transforms
