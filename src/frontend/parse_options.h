// What the parser is asked to read.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace tile2cu::frontend {

struct ParseOptions {
  std::string file;
  /// Clang's flags, such as `-I`, `-D` and `-std=`.
  std::vector<std::string> flags;
  /// Parse as the host compiler would, without `__CUDA_ARCH__`.
  bool host_side = false;
  /// Text to read in place of the file of that name.
  std::map<std::string, std::string> contents;
};

}  // namespace tile2cu::frontend
