// The parts of the output that keep its macros and layouts as they were during the translation.
#pragma once

#include "frontend/guards/guards.h"
#include "frontend/rewrite/options.h"

namespace tile2cu::frontend {

struct GuardText {
  std::string before_program, after_program;
  /// Whether they use <tile2cu/guards.h>.
  bool needs_header = false;
};

/// `definitions` are the macros to define before the program, with their parameters and their values.
GuardText write_guards(const Guards& guards, std::map<std::string, std::string> definitions,
                       const RewriteOptions& options);

}  // namespace tile2cu::frontend
