// Reads the file of --tuning, which docs/tuning.md describes.
#pragma once

#include "driver/options.h"

namespace tile2cu::driver {

/// The format of tuning files that this compiler writes. It reads the earlier one too.
constexpr int kTuningVersion = 2;

/// Adds the file's macros and hints to the options, below those that they have. The targets have been chosen.
void apply_tuning(Options& options);

}  // namespace tile2cu::driver
