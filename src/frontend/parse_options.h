// What the parser is asked to read, and where it finds headers.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace tile2cu::frontend {

struct ParseOptions {
  std::string file;
  /// Clang's flags, such as `-I`, `-D` and `-std=`.
  std::vector<std::string> flags;
  std::string runtime_include = TILE2CU_RUNTIME_INCLUDE_DIR;
  std::string cuda_toolkit = TILE2CU_CUDA_TOOLKIT_DIR;
  std::string clang_resources = TILE2CU_CLANG_RESOURCE_DIR;
  /// Parse as the host compiler would, without `__CUDA_ARCH__`.
  bool host_side = false;
  /// Text to read in place of the file of that name.
  std::map<std::string, std::string> contents;
};

}  // namespace tile2cu::frontend
