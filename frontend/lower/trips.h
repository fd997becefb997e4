// Follows a loop through its iterations, as far as constants decide them.
#pragma once

#include <optional>
#include <vector>

#include "frontend/lower/loops.h"

namespace tile2cu::frontend {

struct Trips {
  int64_t count = 0;
  /// If not, the loop may also end sooner.
  bool is_exact = true;
  /// For each carried integer, its values at the start of the iterations in which it is known.
  std::vector<std::vector<int64_t>> values;
};

/// Empty if constants set no bound. A loop that is sure to go on is given `most` iterations.
std::optional<Trips> follow_trips(const LoopDraft& draft, int64_t most);

}  // namespace tile2cu::frontend
