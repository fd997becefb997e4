// Holds a finished schedule against the hints. A pass that turns a hint down says why; this finds those that no pass
// has come to read.
#pragma once

#include <array>

#include "ir/kernel.h"

namespace tile2cu::transforms {

/// The hints that pin a choice of the plan, in the order of `Pins`.
constexpr auto kPlanHints = std::to_array<llvm::StringRef>(
    {"num_worker_warps_per_cta", "stages", "occupancy", "num_cta_in_cga", "warp_specialize", "persistent"});

/// Adds to the warnings of `scheduled`, which is the fastest variant of `source`.
void report_idle_hints(const ir::Kernel& source, ir::Kernel& scheduled);

}  // namespace tile2cu::transforms
