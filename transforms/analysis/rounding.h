// Whether two schedules of one kernel give the same bits.
#pragma once

#include "ir/kernel.h"

namespace tile2cu::transforms {

/// Whether each statement has the same float arithmetic in both, and combines elements in the same order.
bool round_alike(const ir::Kernel& a, const ir::Kernel& b);
/// The same for the sums of products, in variants whose tiles differ.
bool multiply_alike(const ir::Kernel& a, const ir::Kernel& b);

}  // namespace tile2cu::transforms
