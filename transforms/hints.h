// Holds a finished schedule against the hints. A pass that turns a hint down says why; this finds those that no pass
// has come to read.
#pragma once

#include "ir/kernel.h"

namespace tile2cu::transforms {

/// Adds to the warnings of `scheduled`, which is the fastest variant of `source`.
void report_idle_hints(const ir::Kernel& source, ir::Kernel& scheduled);

}  // namespace tile2cu::transforms
