// Settings for editors.
#pragma once

#include <string>

namespace tile2cu::driver {

/// A `.clangd` file that has CUDA files read as the translator reads them.
std::string clangd_config();

}  // namespace tile2cu::driver
