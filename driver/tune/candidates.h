// The combinations of values that `tile2cu tune` tries.
#pragma once

#include "driver/options.h"

namespace tile2cu::driver {

struct Candidate {
  /// The options with one value in place of each list.
  Options options;
  /// The macros that vary and all hints, each as `NAME=VALUE`.
  std::vector<std::string> macros, hints;
};

/// Without lists they are the compiler's own plan and its next best. Throws `Failure` if there is no choice, too much
/// of it, or a wrong hint.
std::vector<Candidate> candidates_of(const Options& options);

}  // namespace tile2cu::driver
