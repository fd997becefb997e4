// Unrolling in the IR, for the loops whose iterations later passes must see one by one.
#pragma once

#include "transforms/passes.h"

namespace tile2cu::transforms {

/// Replaces a `For` whose trip count is known by copies of its body.
void unroll_wholly(Op& loop);

/// Replaces each `For` that is `wanted` by copies of its body, innermost first, unless those would be very long or a
/// pragma asks for fewer. Its trip count is known. Then simplifies the kernel.
void unroll_loops(Kernel& kernel, const Plan& plan, llvm::function_ref<bool(Op& loop)> wanted);

}  // namespace tile2cu::transforms
