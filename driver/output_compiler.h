// Finds out how the output will be compiled, so that the translation can read the program in the same way.
#pragma once

#include "driver/options.h"

namespace tile2cu::driver {

/// Completes the source flags from `-p`, `-Xnvcc` and nvcc's environment, and asks the host compiler for its macros.
/// The machine and the targets have been chosen. Warns of flags that a build will not use.
void follow_output_compiler(Options& options);

}  // namespace tile2cu::driver
