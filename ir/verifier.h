// Checks the rules that every pass may rely on.
#pragma once

#include "ir/kernel.h"

namespace tile2cu::ir {

/// Throws `InternalError` at the first broken rule.
void verify(const Kernel& kernel);

}  // namespace tile2cu::ir
