#include "transforms/pipeline.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <array>

#include "ir/base/activity.h"
#include "ir/base/text.h"
#include "ir/clone.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "transforms/analysis/rounding.h"
#include "transforms/cost/budget.h"
#include "transforms/grid/split_tiles.h"
#include "transforms/hints.h"
#include "transforms/passes.h"
#include "transforms/search.h"

namespace tile2cu::transforms {
namespace {

constexpr bool kOptional = true;

constexpr auto kPasses = std::to_array<Pass>({
    {"steps", settle_steps},
    {"simplify", simplify},
    {"count-loops", count_loops, kOptional},
    {"unroll", unroll_tile_arrays},
    {"induction", close_inductions, kOptional},
    {"delinearize", delinearize, kOptional},
    {"gather-words", gather_words, kOptional},
    {"pack-stores", pack_stores, kOptional},
    {"raise-accesses", raise_accesses},
    {"roles", place_roles},
    {"pad-mma", pad_mma},
    {"strip-mine-batches", strip_mine_batches, kOptional},
    {"split-tiles", split_tiles, kOptional},
    {"strip-mine-accumulators", strip_mine_accumulators, kOptional},
    {"resimplify", simplify, kOptional},
    {"bounds", drop_bounds, kOptional},
    {"fill-waits", fill_waits, kOptional},
    {"privatize-atomics", privatize_atomics, kOptional},
    {"arrays", place_arrays},
    {"deinterleave", deinterleave, kOptional},
    {"collapse-axes", collapse_axes, kOptional},
    {"box-sums", slide_box_sums, kOptional},
    {"slides", split_slides},
    {"select-mma", select_mma},
    {"plan", plan_warps},
    {"compact-calls", compact_calls, kOptional},
    {"tile-mma", tile_mma},
    {"block-scales", scale_in_tensor_cores, kOptional},
    {"partial-sums", size_partial_sums},
    {"licm", hoist_invariants, kOptional},
    {"tile-scheduler", order_longest_first, kOptional},
    {"bands", walk_in_bands, kOptional},
    {"scaling", fuse_softmax_scales, kOptional},
    {"contraction", limit_contraction},
    {"subnormals", flush_harmless_subnormals, kOptional},
    {"sink-reductions", sink_reductions, kOptional},
    {"group-mma", group_mma, kOptional},
    {"select-sums", select_sums, kOptional},
    {"selections", choose_selections, kOptional},
    {"evictions", choose_evictions},
    {"sweeps", sweep_chains, kOptional},
    {"stencil", prepare_windows},
    {"layouts", assign_layouts},
    {"tma-stores", store_through_tma, kOptional},
    {"conversions", improve_conversions, kOptional},
    {"promote", promote_to_shared},
    {"borders", split_borders, kOptional},
    {"read-again", read_halos_again, kOptional},
    {"pad-rows", pad_rows, kOptional},
    {"share-sums", share_sums},
    {"batch-sums", batch_sums, kOptional},
    {"unaligned-operands", narrow_unaligned_operands, kOptional},
    {"buffer-loads", buffer_loads, kOptional},
    {"lower-queues", lower_queues},
    {"persistent", make_persistent},
    {"hoist-loads", hoist_loads, kOptional},
    {"select-copies", select_copies},
    {"partition", partition_roles},
    {"issuer", split_off_issuer, kOptional},
    {"joint-products", join_products, kOptional},
    {"skip-idle", skip_idle_iterations, kOptional},
    {"double-steps", double_steps, kOptional},
    {"schedule", schedule_loops, kOptional},
    {"expand", expand_pipelines},
    {"waits", place_waits},
    {"multicast", multicast_loads, kOptional},
    {"releases", share_releases, kOptional},
    {"arrivals", count_arrivals},
    {"lower-stores", lower_stores},
    {"exchanges", add_exchanges},
    {"allocation", allocate_shared},
    {"barriers", synchronize},
    {"ping-pong", ping_pong, kOptional},
    {"drop-tokens", drop_tokens},
    {"tensor-memory", place_in_tensor_memory},
    {"named-barriers", number_barriers},
    {"realign", realign_accesses, kOptional},
    {"remarks", add_late_remarks, kOptional},
    {"version", version_regions},
    {"narrow-indices", narrow_indices, kOptional},
    {"last-bounds", drop_bounds, kOptional},
    {"retest", retest_tiles, kOptional},
    {"pairs", pair_elements, kOptional},
    {"pack-blocks", pack_blocks, kOptional},
});

bool is_skipped(const Pass& pass, const Options& options) {
  return llvm::is_contained(options.skipped, pass.name) ||
         (pass.is_optional && llvm::is_contained(options.skipped, "all"));
}

/// What a device must give a block of `kernel`, if some that run the target's code have less.
std::optional<int64_t> scarce_bytes(const Kernel& kernel) {
  const int64_t bytes = kernel.schedule.shared_bytes + kernel.shared_capacity() - shared_limit(kernel);
  if (kernel.schedule.space() == MemorySpace::Global || bytes <= kernel.target().least_shared_bytes())
    return std::nullopt;
  return bytes;
}

/// Null if the program's own arrays and channels are too large. Its launch then fails on the smaller GPUs.
std::unique_ptr<Kernel> plan_compact_variant(const Kernel& source, const Kernel& first, bool may_assume,
                                             const Options& options) {
  const auto compact = clone(source);
  compact->signature.is_compact = true;
  try {
    return plan_like(*compact, first, {.may_assume = may_assume}, {.skipped = options.skipped});
  } catch (const InputError&) {
    return nullptr;
  }
}

bool needs_alignment(const Schedule& schedule) {
  return llvm::any_of(schedule.assumptions, [](const Assumption& each) { return each.promise.divisor > 1; });
}

/// Adds the general variant. Where that rounds otherwise than the fast one for want of a range, such as a stride of 1,
/// arrays that are not aligned get a variant of their own, so that no bit depends on an address.
void add_fallbacks(const Kernel& source, const Options& options, std::vector<std::unique_ptr<Kernel>>& variants) {
  const Kernel& fast = *variants.front();
  auto general = plan_like(source, fast, {.may_assume = false, .preferred = &fast.schedule}, options);
  if (needs_alignment(fast.schedule) && !round_alike(fast, *general)) {
    auto unaligned = plan_like(source, fast, {.may_assume = false, .keeps_ranges = true, .preferred = &fast.schedule},
                               {.skipped = options.skipped});
    if (unaligned->schedule.is_conditional() && !round_alike(*unaligned, *general))
      variants.push_back(std::move(unaligned));
  }
  variants.push_back(std::move(general));
}

/// They follow the first variant, and give its bits. More parts come first.
void add_split_variants(const Kernel& source, const Options& options, std::vector<std::unique_ptr<Kernel>>& variants) {
  const Kernel& first = *variants.front();
  if (!may_split_tiles(source) || is_skipped(*find_pass("split-tiles"), options)) return;
  for (const int parts : {2, 4}) {
    auto split = plan_split(source, parts, options);
    if (!split || !round_alike(first, *split) || !multiply_alike(first, *split)) return;
    split->schedule.device_bytes = scarce_bytes(*split);
    variants.insert(variants.begin() + 1, std::move(split));
  }
}

}  // namespace

std::vector<std::unique_ptr<Kernel>> schedule(const Kernel& kernel, const Options& options) {
  std::vector<std::unique_ptr<Kernel>> variants;
  const Kernel& first = *variants.emplace_back(plan_fastest(kernel, options));
  report_idle_hints(kernel, *variants.front());
  if (scarce_bytes(first)) {
    auto compact = plan_compact_variant(kernel, first, true, options);
    if (compact && compact->schedule.is_conditional() && compact->schedule.space() == MemorySpace::Shared)
      variants.push_back(std::move(compact));
  }
  if (first.schedule.is_conditional()) add_fallbacks(kernel, options, variants);
  const Kernel& general = *variants.back();
  if (auto compact = scarce_bytes(general) ? plan_compact_variant(kernel, first, false, options) : nullptr)
    variants.push_back(std::move(compact));

  for (const auto& variant : llvm::drop_end(variants)) variant->schedule.device_bytes = scarce_bytes(*variant);
  add_split_variants(kernel, options, variants);
  // Hints and fast paths are about the fast variant.
  for (const auto& variant : llvm::drop_begin(variants)) {
    variant->schedule.warnings.clear();
    variant->schedule.remarks.clear();
  }
  return variants;
}

std::unique_ptr<Kernel> run_passes(const Kernel& source, const Plan& plan, const Options& options, std::string& dump) {
  auto kernel = clone(source);
  dump.clear();
  // Verifying takes as long as most passes, which matters in a huge kernel.
  constexpr size_t kMostVerifiedOften = 20'000;
  size_t size = 0;
  walk(kernel->body, [&](Op& /*op*/) { ++size; });
  for (const Pass& pass : kPasses) {
    if (is_skipped(pass, options)) continue;
    Activity activity(pass.name, source.signature.display_name, source.signature.location);
    try {
      pass.run(*kernel, plan);
      if (options.dump_after == pass.name || options.dump_after == "all") {
        dump += cat("// after ", pass.name, plan.may_assume ? "" : ", without assumptions", "\n", to_string(*kernel));
      }
      if (size <= kMostVerifiedOften || &pass == &kPasses.back()) verify(*kernel);
    } catch (const std::exception&) {
      if (options.dump) *options.dump << dump;
      activity.rethrow();
    }
  }
  return kernel;
}

llvm::ArrayRef<Pass> passes() { return kPasses; }

const Pass* find_pass(llvm::StringRef name) {
  const auto* found = llvm::find_if(kPasses, [&](const Pass& pass) { return pass.name == name; });
  return found == kPasses.end() ? nullptr : found;
}

}  // namespace tile2cu::transforms
