// The passes. Each is one file, which opens with its contract; pipeline.cpp gives their order.
#pragma once

#include "transforms/plan.h"

namespace tile2cu::transforms {

void settle_steps(Kernel& kernel, const Plan& plan);
void simplify(Kernel& kernel, const Plan& plan);
void count_loops(Kernel& kernel, const Plan& plan);
void unroll_tile_arrays(Kernel& kernel, const Plan& plan);
void close_inductions(Kernel& kernel, const Plan& plan);
void delinearize(Kernel& kernel, const Plan& plan);
void raise_accesses(Kernel& kernel, const Plan& plan);
void gather_words(Kernel& kernel, const Plan& plan);
void pack_stores(Kernel& kernel, const Plan& plan);
void place_roles(Kernel& kernel, const Plan& plan);
void pad_mma(Kernel& kernel, const Plan& plan);
void strip_mine_batches(Kernel& kernel, const Plan& plan);
void strip_mine_accumulators(Kernel& kernel, const Plan& plan);
void drop_bounds(Kernel& kernel, const Plan& plan);
void split_tiles(Kernel& kernel, const Plan& plan);
void fill_waits(Kernel& kernel, const Plan& plan);
void privatize_atomics(Kernel& kernel, const Plan& plan);
void place_arrays(Kernel& kernel, const Plan& plan);
void deinterleave(Kernel& kernel, const Plan& plan);
void collapse_axes(Kernel& kernel, const Plan& plan);
void slide_box_sums(Kernel& kernel, const Plan& plan);
void split_slides(Kernel& kernel, const Plan& plan);
void select_mma(Kernel& kernel, const Plan& plan);
void plan_warps(Kernel& kernel, const Plan& plan);
void compact_calls(Kernel& kernel, const Plan& plan);
void tile_mma(Kernel& kernel, const Plan& plan);
void group_mma(Kernel& kernel, const Plan& plan);
void hoist_invariants(Kernel& kernel, const Plan& plan);
void order_longest_first(Kernel& kernel, const Plan& plan);
void walk_in_bands(Kernel& kernel, const Plan& plan);
void size_partial_sums(Kernel& kernel, const Plan& plan);
void fuse_softmax_scales(Kernel& kernel, const Plan& plan);
void limit_contraction(Kernel& kernel, const Plan& plan);
void sink_reductions(Kernel& kernel, const Plan& plan);
void sweep_chains(Kernel& kernel, const Plan& plan);
void choose_selections(Kernel& kernel, const Plan& plan);
void flush_harmless_subnormals(Kernel& kernel, const Plan& plan);
void choose_evictions(Kernel& kernel, const Plan& plan);
void select_sums(Kernel& kernel, const Plan& plan);
void prepare_windows(Kernel& kernel, const Plan& plan);
void assign_layouts(Kernel& kernel, const Plan& plan);
void store_through_tma(Kernel& kernel, const Plan& plan);
void improve_conversions(Kernel& kernel, const Plan& plan);
void promote_to_shared(Kernel& kernel, const Plan& plan);
void split_borders(Kernel& kernel, const Plan& plan);
void read_halos_again(Kernel& kernel, const Plan& plan);
void pad_rows(Kernel& kernel, const Plan& plan);
void share_sums(Kernel& kernel, const Plan& plan);
void batch_sums(Kernel& kernel, const Plan& plan);
void narrow_unaligned_operands(Kernel& kernel, const Plan& plan);
void buffer_loads(Kernel& kernel, const Plan& plan);
void lower_queues(Kernel& kernel, const Plan& plan);
void make_persistent(Kernel& kernel, const Plan& plan);
void hoist_loads(Kernel& kernel, const Plan& plan);
void select_copies(Kernel& kernel, const Plan& plan);
void partition_roles(Kernel& kernel, const Plan& plan);
void scale_in_tensor_cores(Kernel& kernel, const Plan& plan);
void split_off_issuer(Kernel& kernel, const Plan& plan);
void join_products(Kernel& kernel, const Plan& plan);
void place_in_tensor_memory(Kernel& kernel, const Plan& plan);
void skip_idle_iterations(Kernel& kernel, const Plan& plan);
void double_steps(Kernel& kernel, const Plan& plan);
void schedule_loops(Kernel& kernel, const Plan& plan);
void expand_pipelines(Kernel& kernel, const Plan& plan);
void place_waits(Kernel& kernel, const Plan& plan);
void count_arrivals(Kernel& kernel, const Plan& plan);
void drop_tokens(Kernel& kernel, const Plan& plan);
void ping_pong(Kernel& kernel, const Plan& plan);
void multicast_loads(Kernel& kernel, const Plan& plan);
void share_releases(Kernel& kernel, const Plan& plan);
void lower_stores(Kernel& kernel, const Plan& plan);
void add_exchanges(Kernel& kernel, const Plan& plan);
void allocate_shared(Kernel& kernel, const Plan& plan);
void synchronize(Kernel& kernel, const Plan& plan);
void number_barriers(Kernel& kernel, const Plan& plan);
void realign_accesses(Kernel& kernel, const Plan& plan);
void add_late_remarks(Kernel& kernel, const Plan& plan);
void version_regions(Kernel& kernel, const Plan& plan);
void narrow_indices(Kernel& kernel, const Plan& plan);
void retest_tiles(Kernel& kernel, const Plan& plan);
void pair_elements(Kernel& kernel, const Plan& plan);
void pack_blocks(Kernel& kernel, const Plan& plan);

}  // namespace tile2cu::transforms
