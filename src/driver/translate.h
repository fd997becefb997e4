// Takes a source file through all stages of the compiler.
#pragma once

#include <set>

#include "driver/options.h"

namespace tile2cu::driver {

struct Translation {
  /// Empty if only the IR was asked for.
  std::string text;
  std::set<std::string> dependencies;
  /// For `--header`.
  std::string header;
};

/// The options' machine and targets have been chosen. Prints warnings and the IR; throws on errors.
Translation translate(const Options& options);

}  // namespace tile2cu::driver
