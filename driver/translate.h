// Takes a source file through all stages of the compiler.
#pragma once

#include <set>

#include "codegen/separate.h"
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

struct KernelsAlone {
  /// Its host's part ends with the exported launchers.
  codegen::SeparateKernels code;
  std::set<std::string> dependencies;
};

/// Adds what the output's compiler and the tuning file say. The machine and the targets have been chosen.
void complete_options(Options& options);

/// The options are complete. Prints warnings and the IR; throws on errors.
Translation translate(const Options& options);

/// The same for the exported kernels. Nothing if they need the program's own code, or more than shared memory.
std::optional<KernelsAlone> translate_kernels_alone(const Options& options);

}  // namespace tile2cu::driver
