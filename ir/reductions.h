// What the passes and the code generator must agree on about reductions.
#pragma once

#include "ir/op.h"

namespace tile2cu::ir {

/// The sum, maximum or minimum of words, in any order, that is all a reduction's function does; else null.
const Op* plain_step_of(const Op& reduction);

/// Whether one instruction reduces over these lanes.
bool has_warp_instruction(const Op& reduction, const Digit& lanes);

/// Whether so many totals in each thread share the shuffles that reduce them over these lanes.
bool transposes_totals(const Op& reduction, const Digit& lanes, int64_t totals);

}  // namespace tile2cu::ir
