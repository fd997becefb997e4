// Takes a source file through all stages of the compiler.
#pragma once

#include <set>

#include "codegen/instance.h"
#include "driver/options.h"
#include "transforms/pipeline.h"

namespace tile2cu::driver {

struct Translation {
  /// Empty if only the IR was asked for.
  std::string text;
  std::set<std::string> dependencies;
  /// For `--header`.
  std::string header;
  /// The end of `text`: the kernels and their launchers.
  std::string generated;
  std::vector<codegen::Instance> instances;
  codegen::Descriptions descriptions;
  /// Only for `explain`.
  transforms::Rankings rankings;
};

/// The options' machine and targets have been chosen. Prints warnings and the IR; throws on errors.
Translation translate(const Options& options);

}  // namespace tile2cu::driver
