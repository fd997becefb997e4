// Where the files that tile2cu works with are.
#pragma once

#include <string>

namespace tile2cu::frontend {

/// Each is looked for beside the running binary first, and then where it was when tile2cu was built.
struct Installation {
  /// Holds cuda_tile.h.
  std::string runtime_include;
  std::string emulator_library, lazy_library;
  std::string clang_resources, cmake_package;
  /// Holds the programs of `tile2cu selftest`, where a checkout has them.
  std::string selftest_sources;
  /// Holds include/ and bin/nvcc. The variable CUDA_HOME or CUDA_PATH overrides it.
  std::string cuda_toolkit;
  /// The toolkit's library.
  std::string nvrtc;
};

const Installation& installation();

}  // namespace tile2cu::frontend
