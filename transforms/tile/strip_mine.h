// Turns the code around a tile into a loop over bands of it.
#pragma once

#include "transforms/passes.h"

namespace tile2cu::transforms {

/// Cuts `axis` of `tile`, and all that runs along it, into `parts` of equal length. Gives their loop; or null, and
/// changes nothing, unless every operation treats the positions on that axis independently, and the parts' stores
/// disturb no other part.
Op* cut_into_parts(const Kernel& kernel, Value* tile, int axis, int64_t parts);

}  // namespace tile2cu::transforms
