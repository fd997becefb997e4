// The twin of a kernel, which counts what the kernel would do. `tile2cu/profile/counters.h` has what it calls.
#pragma once

#include "ir/kernel.h"

namespace tile2cu::transforms {

struct CountingTwin {
  /// Tile IR, with the kernel's parameters. It writes nothing but the counters.
  std::unique_ptr<ir::Kernel> kernel;
  /// The statements whose work it cannot know.
  std::vector<ir::Location> uncounted;
  bool reads_memory = false;
};

/// Of a kernel that has no schedule yet.
CountingTwin counting_twin(const ir::Kernel& kernel);

}  // namespace tile2cu::transforms
