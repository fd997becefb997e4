// Translates and compiles a program, unless the cache has it.
#pragma once

#include <filesystem>
#include <set>

#include "driver/options.h"

namespace tile2cu::driver {

struct Built {
  /// Where to read the program or library.
  std::string path;
  /// Its place in the cache; empty if it has none.
  std::string cached_path;
  std::set<std::string> dependencies;
  /// For `--header`.
  std::string header;
};

/// The options' machine and targets have been chosen. What is not cached is left in `folder`.
Built build(Options options, const std::filesystem::path& folder);

}  // namespace tile2cu::driver
