// Asks nvcc what it finds wrong with a program's ordinary CUDA.
#pragma once

#include "driver/options.h"

namespace tile2cu::driver {

/// For `ParseOptions::ask_nvcc`. It runs nvcc at its first call, and refers to `options`.
std::function<std::optional<std::vector<frontend::NvccError>>()> nvcc_as_judge(const Options& options);

}  // namespace tile2cu::driver
