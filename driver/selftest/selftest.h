// `tile2cu selftest`: runs the tests of the instructions, some examples and a few timed kernels on the user's GPU.
#pragma once

#include "driver/options.h"

namespace tile2cu::driver {

/// Gives the exit status.
int selftest(const Options& options);

}  // namespace tile2cu::driver
