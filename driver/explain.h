// tile2cu explain.
#pragma once

#include "driver/options.h"

namespace tile2cu::driver {

/// Gives the exit status.
int explain(const Options& options);

}  // namespace tile2cu::driver
