// Nothing is promoted in tile code, so a sum of small integers is made in their own type.
#pragma once

#include "ir/kernel.h"

namespace tile2cu::frontend {

/// Warns of each integer sum whose type cannot hold all that its terms may add up to.
void warn_of_narrow_sums(ir::Kernel& kernel);

}  // namespace tile2cu::frontend
