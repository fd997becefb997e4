// The choices for one run of the passes.
#pragma once

#include <climits>

#include "ir/kernel.h"

namespace tile2cu::transforms {

using namespace ir;  // NOLINT(google-build-using-namespace)

/// The choices that the kernel's hints have made.
struct Pins {
  std::optional<int64_t> warps, stages, blocks, cluster, specialize, persistent;
};

Pins pins_of(const Kernel& kernel);

/// Whether each element of a large tile is loaded from a position that was itself loaded, as in a sparse product.
bool has_indirect_gather(const Kernel& kernel);

/// What one run of the passes is allowed. A plan that does not fit is tried again with less.
struct Plan {
  /// The launcher can check assumptions, and fall back on another variant.
  bool may_assume = true;
  /// Without that, it can still check the ranges of numbers.
  bool keeps_ranges = false;
  /// Of the variant that the launcher tries before this one, if there is one.
  const Schedule* preferred = nullptr;
  /// The warps that compute, unless a hint says; 0 for a first guess from the tiles.
  int warps = 0;
  int max_stages = 32;
  /// Of the program's channels, where less depth cannot bring a deadlock.
  int max_depth = INT_MAX;
  /// The blocks that are to share a multiprocessor, unless a hint says.
  int blocks = 1;
  /// The blocks that are to share each tile of the program.
  int parts = 1;
  /// Both keep a queue's memory from other buffers.
  bool may_persist = true, may_use_queues = true;
  /// Products may use tensor memory, and the issuer may have two stages of sums there.
  bool may_use_tensor_memory = true, may_double_sums = true;
  /// A tile may pass through a buffer only so that an access is coalesced.
  bool may_coalesce = true;
  /// Buffers go to global memory, where only ordinary loads and stores reach them.
  bool use_workspace = false;
  Pins pinned;

  MemorySpace buffer_space() const { return use_workspace ? MemorySpace::Global : MemorySpace::Shared; }
};

}  // namespace tile2cu::transforms
