// Hints and macros that come from outside the source: from `--hint`, and from a tuning file.
#pragma once

#include "driver/options.h"
#include "frontend/program.h"

namespace tile2cu::driver {

/// The format of tuning files that this compiler writes and reads.
constexpr int kTuningVersion = 1;

struct HintSetting {
  /// Empty for every kernel.
  std::string kernel;
  std::string key;
  int64_t value = 0;
};

/// Of `[KERNEL:]KEY=VALUE`. Throws `Failure` for anything else.
HintSetting parse_hint(llvm::StringRef setting);

/// Adds the tuning file's macros and hints to the options, below those that they have. The targets have been chosen.
void apply_tuning(Options& options);

/// Throws `Failure` if a hint names a kernel that the program lacks.
void apply_hints(const Options& options, frontend::Program& program);

}  // namespace tile2cu::driver
