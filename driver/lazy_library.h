// The quick way of `tile2cu load`. The library holds nothing of the program but the kernels that it exports. NVRTC
// compiles the first variant of each while the host's compiler takes the launchers; the others wait for a launch.
#pragma once

#include "driver/build.h"

namespace tile2cu::driver {

/// Nothing if the program or the options need nvcc.
std::optional<Built> build_lazy_library(const Options& options, const std::filesystem::path& folder);

}  // namespace tile2cu::driver
