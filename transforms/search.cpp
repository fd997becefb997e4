#include "transforms/search.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/base/text.h"
#include "transforms/cost/budget.h"

namespace tile2cu::transforms {
namespace {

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

}  // namespace

std::unique_ptr<Kernel> plan_fastest(const Kernel& source, const Options& options) {
  std::string dump, second_dump;
  auto kernel = fit(source, {.pinned = pins_of(source)}, options, dump);
  const Plan two_blocks{.blocks = 2, .pinned = pins_of(source)};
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

std::unique_ptr<Kernel> plan_like(const Kernel& source, const Kernel& fastest, bool may_assume,
                                  const Options& options) {
  std::string dump;
  auto kernel = fit(source, {.may_assume = may_assume, .warps = fastest.schedule.warps, .pinned = pins_of(source)},
                    options, dump);
  if (options.dump) *options.dump << dump;
  return kernel;
}

}  // namespace tile2cu::transforms
