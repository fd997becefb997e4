#include "transforms/pipeline.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <array>

#include "ir/base/activity.h"
#include "ir/base/text.h"
#include "ir/clone.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "transforms/cost/budget.h"
#include "transforms/hints.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

constexpr bool kOptional = true;

constexpr auto kPasses = std::to_array<Pass>({
    {"steps", settle_steps},
    {"simplify", simplify},
    {"unroll", unroll_tile_arrays},
    {"induction", close_inductions, kOptional},
    {"raise-accesses", raise_accesses},
    {"roles", place_roles},
    {"strip-mine-batches", strip_mine_batches, kOptional},
    {"strip-mine-accumulators", strip_mine_accumulators, kOptional},
    {"resimplify", simplify, kOptional},
    {"bounds", drop_bounds, kOptional},
    {"privatize-atomics", privatize_atomics, kOptional},
    {"arrays", place_arrays},
    {"collapse-axes", collapse_axes, kOptional},
    {"plan", plan_warps},
    {"partial-sums", size_partial_sums},
    {"licm", hoist_operands, kOptional},
    {"tile-scheduler", order_longest_first, kOptional},
    {"scaling", fuse_softmax_scales, kOptional},
    {"contraction", limit_contraction},
    {"sink-reductions", sink_reductions, kOptional},
    {"stencil", prepare_windows},
    {"layouts", assign_layouts},
    {"tma-stores", store_through_tma, kOptional},
    {"promote", promote_to_shared},
    {"prefetching", prefetch_tiles, kOptional},
    {"lower-queues", lower_queues},
    {"persistent", make_persistent},
    {"hoist-loads", hoist_loads, kOptional},
    {"select-copies", select_copies},
    {"multistage", pipeline_copies},
    {"specialization", specialize_warps},
    {"lag", lag_products, kOptional},
    {"overlap", overlap_products, kOptional},
    {"ping-pong", ping_pong, kOptional},
    {"multicast", multicast_loads, kOptional},
    {"releases", share_releases, kOptional},
    {"allocation", allocate_shared},
    {"barriers", synchronize},
    {"remarks", add_late_remarks, kOptional},
    {"narrow-indices", narrow_indices, kOptional},
    {"last-bounds", drop_bounds, kOptional},
});

std::unique_ptr<Kernel> run_passes(const Kernel& source, const Plan& plan, const Options& options, std::string& dump) {
  auto kernel = clone(source);
  dump.clear();
  // Verifying takes as long as most passes, which matters in a huge kernel.
  constexpr size_t kMostVerifiedOften = 20'000;
  size_t size = 0;
  walk(kernel->body, [&](Op& /*op*/) { ++size; });
  for (const Pass& pass : kPasses) {
    if (llvm::is_contained(options.skipped, pass.name) ||
        (pass.is_optional && llvm::is_contained(options.skipped, "all")))
      continue;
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

int deepest_pipeline(const Schedule& schedule) {
  int stages = 1;
  for (const Buffer& buffer : schedule.buffers)
    stages = std::max(stages, buffer.is_operand && !buffer.is_resident ? buffer.stages : 1);
  return stages;
}

bool has_arrays(const Schedule& schedule) {
  return llvm::any_of(schedule.members, [](const Buffer* buffer) { return buffer->is_array; });
}

/// Global memory can stand in for the compiler's own buffers, but knows no mbarriers and no peers.
bool can_use_workspace(const Kernel& kernel) {
  int64_t arrays = 0;
  for (const Buffer* buffer : kernel.schedule.members) arrays += buffer->is_array ? buffer->bytes() : 0;
  return kernel.schedule.queues.empty() && kernel.schedule.cluster == 1 && arrays <= shared_limit(kernel);
}

[[noreturn]] void refuse_size(const Kernel& kernel) {
  const Schedule& schedule = kernel.schedule;
  const auto describe = [](const Buffer* buffer) { return cat(buffer->name, " ", buffer->bytes()); };
  const Buffer* largest =
      *llvm::max_element(schedule.members, [](const Buffer* a, const Buffer* b) { return a->bytes() < b->bytes(); });
  throw InputError(largest->location ? largest->location : kernel.signature.location,
                   cat("a block needs ", schedule.shared_bytes, " bytes of shared memory (",
                       join(schedule.members, ", ", describe), "), and ", kernel.target().name, " has ",
                       shared_limit(kernel), "; make the arrays, tiles or channels smaller"));
}

/// The first of ever smaller plans that fits.
std::unique_ptr<Kernel> fit(const Kernel& source, Plan plan, const Options& options, std::string& dump) {
  while (true) {
    auto kernel = run_passes(source, plan, options, dump);
    const int stages = std::min(deepest_pipeline(kernel->schedule), plan.max_stages);
    const int64_t limit = stages > 2 && !kernel->hint("stages") ? shared_budget(*kernel, plan) : shared_limit(*kernel);
    if (plan.use_workspace || kernel->schedule.shared_bytes <= limit) return kernel;
    if (stages <= 2 && plan.may_persist && kernel->schedule.persistent && !kernel->hint("persistent")) {
      plan.may_persist = false;
    } else if (stages > 1) {
      plan.max_stages = stages - 1;
    } else if (plan.may_use_queues && (!kernel->schedule.queues.empty() || has_arrays(kernel->schedule))) {
      plan.max_stages = 1;
      plan.may_use_queues = false;
    } else if (can_use_workspace(*kernel)) {
      plan.max_stages = 1;
      plan.may_use_queues = false;
      plan.use_workspace = true;
    } else if (!std::exchange(plan.may_coalesce, false)) {
      refuse_size(*kernel);
    }
  }
}

/// A lone warpgroup leaves the tensor cores idle while it works on tiles in registers, which another block can fill.
bool wants_second_block(const Kernel& kernel) {
  const Schedule& schedule = kernel.schedule;
  if (!schedule.producer_warps || schedule.warps * kWarpSize > kWarpgroupSize || kernel.hint("stages") ||
      kernel.hint("occupancy") || !products_fit(kernel, 2))
    return false;
  const auto computes = [](const Op* op) {
    return op->is(OpKind::Elementwise) && op->result()->storage == Storage::Registers;
  };
  return llvm::any_of(collect(kernel.body, OpKind::Mma), [&](const Op* product) {
    const Op* loop = enclosing_loop(*product);
    return loop && llvm::any_of(loop->region().ops(), computes);
  });
}

/// Whether `smaller` gives up nothing but depth.
bool is_only_shallower(const Schedule& smaller, const Schedule& larger) {
  const auto residents = [](const Schedule& schedule) {
    return llvm::count_if(schedule.members, std::mem_fn(&Buffer::is_resident));
  };
  return smaller.warnings.size() == larger.warnings.size() && residents(smaller) == residents(larger);
}

std::unique_ptr<Kernel> plan_variant(const Kernel& source, bool may_assume, const Options& options) {
  std::string dump, second_dump;
  auto kernel = fit(source, {.may_assume = may_assume, .pinned = pins_of(source)}, options, dump);
  const Plan two_blocks{.may_assume = may_assume, .blocks = 2, .pinned = pins_of(source)};
  const int64_t half = shared_budget(*kernel, two_blocks);
  if (kernel->schedule.shared_bytes > half && wants_second_block(*kernel)) {
    auto smaller = fit(source, two_blocks, options, second_dump);
    if (smaller->schedule.shared_bytes <= half && is_only_shallower(smaller->schedule, kernel->schedule)) {
      kernel = std::move(smaller);
      dump = second_dump;
    }
  }
  if (options.dump) *options.dump << dump;
  return kernel;
}

/// What a device must give a block of `kernel`, if some that run the target's code have less.
std::optional<int64_t> scarce_bytes(const Kernel& kernel) {
  const int64_t bytes = kernel.schedule.shared_bytes + kernel.shared_capacity() - shared_limit(kernel);
  if (kernel.schedule.uses_workspace || bytes <= kernel.target().least_shared_bytes()) return std::nullopt;
  return bytes;
}

/// Null if the program's own arrays and channels are too large. Its launch then fails on the smaller GPUs.
std::unique_ptr<Kernel> plan_compact_variant(const Kernel& source, bool may_assume, const Options& options) {
  const auto compact = clone(source);
  compact->signature.is_compact = true;
  try {
    return plan_variant(*compact, may_assume, {.skipped = options.skipped});
  } catch (const InputError&) {
    return nullptr;
  }
}

}  // namespace

std::vector<std::unique_ptr<Kernel>> schedule(const Kernel& kernel, const Options& options) {
  std::vector<std::unique_ptr<Kernel>> variants;
  const Kernel& first = *variants.emplace_back(plan_variant(kernel, true, options));
  report_idle_hints(kernel, *variants.front());
  if (scarce_bytes(first)) {
    auto compact = plan_compact_variant(kernel, true, options);
    if (compact && compact->schedule.is_conditional() && !compact->schedule.uses_workspace)
      variants.push_back(std::move(compact));
  }
  const Kernel& general =
      first.schedule.is_conditional() ? *variants.emplace_back(plan_variant(kernel, false, options)) : first;
  if (auto compact = scarce_bytes(general) ? plan_compact_variant(kernel, false, options) : nullptr)
    variants.push_back(std::move(compact));

  for (const auto& variant : llvm::drop_end(variants)) variant->schedule.device_bytes = scarce_bytes(*variant);
  // Hints and fast paths are about the fast variant.
  for (const auto& variant : llvm::drop_begin(variants)) {
    variant->schedule.warnings.clear();
    variant->schedule.remarks.clear();
  }
  return variants;
}

llvm::ArrayRef<Pass> passes() { return kPasses; }

const Pass* find_pass(llvm::StringRef name) {
  const auto* found = llvm::find_if(kPasses, [&](const Pass& pass) { return pass.name == name; });
  return found == kPasses.end() ? nullptr : found;
}

}  // namespace tile2cu::transforms
