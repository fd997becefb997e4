// Loops whose loads go through buffers only to be loaded ahead.
#pragma once

#include "transforms/plan.h"

namespace tile2cu::transforms {

/// Whether a slot only lets a memory-bound loop load ahead, unasked. A producer would cost that more than it saves.
bool only_streams(const Kernel& kernel, const Plan& plan, const Value* shared);

}  // namespace tile2cu::transforms
