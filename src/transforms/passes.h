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
  /// Both keep a ring's memory from other buffers.
  bool may_persist = true, may_use_rings = true;
  /// A tile may pass through a buffer only so that an access is coalesced.
  bool may_coalesce = true;
  /// Buffers go to global memory, where only ordinary loads and stores reach them.
  bool use_workspace = false;
};

void settle_steps(Kernel& kernel, const Attempt& attempt);
void simplify(Kernel& kernel, const Attempt& attempt);
void unroll_tile_arrays(Kernel& kernel, const Attempt& attempt);
void close_inductions(Kernel& kernel, const Attempt& attempt);
void recover_accesses(Kernel& kernel, const Attempt& attempt);
void place_roles(Kernel& kernel, const Attempt& attempt);
void split_batches(Kernel& kernel, const Attempt& attempt);
void split_into_parts(Kernel& kernel, const Attempt& attempt);
void drop_masks(Kernel& kernel, const Attempt& attempt);
void spread_hot_addresses(Kernel& kernel, const Attempt& attempt);
void place_arrays(Kernel& kernel, const Attempt& attempt);
void merge_channels(Kernel& kernel, const Attempt& attempt);
void plan_warps(Kernel& kernel, const Attempt& attempt);
void hoist_operands(Kernel& kernel, const Attempt& attempt);
void balance_blocks(Kernel& kernel, const Attempt& attempt);
void size_partial_sums(Kernel& kernel, const Attempt& attempt);
void fuse_softmax_scales(Kernel& kernel, const Attempt& attempt);
void limit_contraction(Kernel& kernel, const Attempt& attempt);
void lighten_product_loops(Kernel& kernel, const Attempt& attempt);
void prepare_windows(Kernel& kernel, const Attempt& attempt);
void assign_layouts(Kernel& kernel, const Attempt& attempt);
void store_through_tma(Kernel& kernel, const Attempt& attempt);
void stage_tiles(Kernel& kernel, const Attempt& attempt);
void prefetch_tiles(Kernel& kernel, const Attempt& attempt);
void build_queues(Kernel& kernel, const Attempt& attempt);
void make_persistent(Kernel& kernel, const Attempt& attempt);
void keep_resident(Kernel& kernel, const Attempt& attempt);
void load_asynchronously(Kernel& kernel, const Attempt& attempt);
void pipeline_copies(Kernel& kernel, const Attempt& attempt);
void specialize_warps(Kernel& kernel, const Attempt& attempt);
void lag_products(Kernel& kernel, const Attempt& attempt);
void overlap_products(Kernel& kernel, const Attempt& attempt);
void take_turns(Kernel& kernel, const Attempt& attempt);
void pair_blocks(Kernel& kernel, const Attempt& attempt);
void share_releases(Kernel& kernel, const Attempt& attempt);
void allocate_shared(Kernel& kernel, const Attempt& attempt);
void synchronize(Kernel& kernel, const Attempt& attempt);
void note_shortfalls(Kernel& kernel, const Attempt& attempt);
void narrow_positions(Kernel& kernel, const Attempt& attempt);

}  // namespace tile2cu::transforms
