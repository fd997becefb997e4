// Hints and macros that come from outside the source: from `--hint`, and from a tuning file.
#pragma once

#include "driver/options.h"
#include "frontend/program.h"

namespace tile2cu::driver {

struct HintSetting {
  /// Empty for every kernel.
  std::string kernel;
  std::string key;
  int64_t value = 0;
};

/// Of `[KERNEL:]KEY=VALUE`. Throws `Failure` for anything else.
HintSetting parse_hint(llvm::StringRef setting);

/// Whether a hint is for a kernel that is not among the program's instances.
bool names_other_kernels(const Options& options, const frontend::Program& program);

/// Throws `Failure` if a hint names a kernel that the program lacks.
void apply_hints(const Options& options, frontend::Program& program);

}  // namespace tile2cu::driver
