// The passes. Each is one file, which opens with its contract; pipeline.cpp gives their order.
#pragma once

#include "ir/kernel.h"

namespace tile2cu::transforms {

using namespace ir;  // NOLINT(google-build-using-namespace)

/// What one run of the passes is allowed. A plan that does not fit is tried again with less.
struct Attempt {
  /// The launcher can check assumptions, and fall back on another variant.
  bool may_assume = true;
  int max_stages = 32;
  /// The blocks that are to share a multiprocessor, unless a hint says.
  int blocks = 1;
  /// Both keep a queue's memory from other buffers.
  bool may_persist = true, may_use_queues = true;
  /// A tile may pass through a buffer only so that an access is coalesced.
  bool may_coalesce = true;
  /// Buffers go to global memory, where only ordinary loads and stores reach them.
  bool use_workspace = false;
};

void settle_steps(Kernel& kernel, const Attempt& attempt);
void simplify(Kernel& kernel, const Attempt& attempt);
void unroll_tile_arrays(Kernel& kernel, const Attempt& attempt);
void close_inductions(Kernel& kernel, const Attempt& attempt);
void raise_accesses(Kernel& kernel, const Attempt& attempt);
void place_roles(Kernel& kernel, const Attempt& attempt);
void strip_mine_batches(Kernel& kernel, const Attempt& attempt);
void strip_mine_accumulators(Kernel& kernel, const Attempt& attempt);
void drop_bounds(Kernel& kernel, const Attempt& attempt);
void privatize_atomics(Kernel& kernel, const Attempt& attempt);
void place_arrays(Kernel& kernel, const Attempt& attempt);
void collapse_axes(Kernel& kernel, const Attempt& attempt);
void plan_warps(Kernel& kernel, const Attempt& attempt);
void hoist_operands(Kernel& kernel, const Attempt& attempt);
void order_longest_first(Kernel& kernel, const Attempt& attempt);
void size_partial_sums(Kernel& kernel, const Attempt& attempt);
void fuse_softmax_scales(Kernel& kernel, const Attempt& attempt);
void limit_contraction(Kernel& kernel, const Attempt& attempt);
void sink_reductions(Kernel& kernel, const Attempt& attempt);
void prepare_windows(Kernel& kernel, const Attempt& attempt);
void assign_layouts(Kernel& kernel, const Attempt& attempt);
void store_through_tma(Kernel& kernel, const Attempt& attempt);
void promote_to_shared(Kernel& kernel, const Attempt& attempt);
void prefetch_tiles(Kernel& kernel, const Attempt& attempt);
void lower_queues(Kernel& kernel, const Attempt& attempt);
void make_persistent(Kernel& kernel, const Attempt& attempt);
void hoist_loads(Kernel& kernel, const Attempt& attempt);
void select_copies(Kernel& kernel, const Attempt& attempt);
void pipeline_copies(Kernel& kernel, const Attempt& attempt);
void specialize_warps(Kernel& kernel, const Attempt& attempt);
void lag_products(Kernel& kernel, const Attempt& attempt);
void overlap_products(Kernel& kernel, const Attempt& attempt);
void ping_pong(Kernel& kernel, const Attempt& attempt);
void multicast_loads(Kernel& kernel, const Attempt& attempt);
void share_releases(Kernel& kernel, const Attempt& attempt);
void allocate_shared(Kernel& kernel, const Attempt& attempt);
void synchronize(Kernel& kernel, const Attempt& attempt);
void add_late_remarks(Kernel& kernel, const Attempt& attempt);
void narrow_indices(Kernel& kernel, const Attempt& attempt);

}  // namespace tile2cu::transforms
