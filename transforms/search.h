// Chooses the plan of a variant, by running the passes for a few.
#pragma once

#include "transforms/pipeline.h"

namespace tile2cu::transforms {

/// The variant that may assume whatever the launcher can check, under the cheapest plan that fits.
std::unique_ptr<Kernel> plan_fastest(const Kernel& source, const Options& options);

/// Another variant, with what `plan` lets it assume. It has the warps of `fastest`, so that both add in the same order.
std::unique_ptr<Kernel> plan_like(const Kernel& source, const Kernel& fastest, Plan plan, const Options& options);

/// The variant in which so many blocks share each tile; null if they cannot.
std::unique_ptr<Kernel> plan_split(const Kernel& source, int parts, const Options& options);

}  // namespace tile2cu::transforms
