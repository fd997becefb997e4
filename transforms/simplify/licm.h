// Loop-invariant code motion, for passes that need one value before a loop.
#pragma once

#include "ir/op.h"

namespace tile2cu::transforms {

/// Whether `value` is the same in all iterations and safe to compute before `loop`; if so, it is there afterwards.
bool hoist_if_invariant(ir::Value* value, ir::Op& loop);

}  // namespace tile2cu::transforms
