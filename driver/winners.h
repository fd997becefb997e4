// A tile kernel that has been tuned for several sizes gets an instance for each winner, and a launcher that chooses.
#pragma once

#include "driver/options.h"
#include "frontend/program.h"

namespace tile2cu::driver {

/// Adds the instances, and gives the text of those launchers, for the end of the output.
std::string add_winners_of_kernels(const Options& options, frontend::Program& program);

}  // namespace tile2cu::driver
