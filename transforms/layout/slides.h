// Sliding sums, minima and maxima.
#pragma once

#include "ir/op.h"

namespace tile2cu::transforms {

/// Of a `Slide` with a run: each thread holds whole runs.
ir::Layout sliding_layout(const ir::Op& slide, int warps);
/// For each of its results.
inline double sliding_operations(const ir::Op& slide) {
  const auto& sliding = slide.as<ir::Sliding>();
  return 2 + static_cast<double>(sliding.width - 1) / static_cast<double>(sliding.run);
}

}  // namespace tile2cu::transforms
