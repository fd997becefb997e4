// The decisions that hold for a whole kernel.
#pragma once

#include <vector>

#include "ir/diagnostic.h"

namespace tile2cu::ir {

struct Schedule {
  /// Hints that could not be honoured.
  std::vector<Diagnostic> warnings;
};

}  // namespace tile2cu::ir
