#include "transforms/cost/budget.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "ir/base/text.h"
#include "ir/builder.h"
#include "ir/roles.h"
#include "transforms/remarks.h"

namespace tile2cu::transforms {
namespace {

void warn(Kernel& kernel, const Location& location, const std::string& message) {
  auto& warnings = kernel.schedule.warnings;
  if (llvm::none_of(warnings, [&](const Diagnostic& earlier) { return earlier.message == message; })) {
    warnings.push_back({location ? location : kernel.signature.location, message});
  }
}

}  // namespace

int64_t shared_limit(const Kernel& kernel) {
  // The runtime's table for `sync_threads` lies before the buffers, which start on a multiple of this.
  constexpr int64_t kTableBytes = 1024;
  const auto joins = [](const Op* op) { return op->as<Routine>().joins_threads; };
  return kernel.shared_capacity() - (llvm::any_of(collect(kernel.body, OpKind::PerThread), joins) ? kTableBytes : 0);
}

int64_t shared_budget(const Kernel& kernel, const Plan& plan) {
  constexpr int64_t kReservedForEachBlock = 1024;
  const int64_t blocks = std::clamp<int64_t>(plan.pinned.blocks.value_or(plan.blocks), 1, 32);
  return (shared_limit(kernel) + kReservedForEachBlock) / blocks - kReservedForEachBlock;
}

int register_limit(int warps) {
  constexpr Limits kLimits;
  const int each =
      kLimits.registers / (kLimits.schedulers * kWarpSize) / llvm::divideCeilSigned(warps, kLimits.schedulers);
  return std::min(each / kLimits.register_unit * kLimits.register_unit, kLimits.thread_registers);
}

int registers_for_products(const Kernel& kernel, const Op& product, int warps) {
  // A producer may take its share of the registers later.
  const int all_warps = role_of(product) ? kernel.schedule.warps : warps + 4;
  return warps > 16 ? register_limit(all_warps) : registers_after_handover(warps, all_warps);
}

bool accumulators_fit(const Kernel& kernel, int blocks) {
  const Schedule& schedule = kernel.schedule;
  return accumulator_registers(kernel, kernel.body, schedule.warps) <=
         register_limit(blocks * (schedule.warps + schedule.producer_warps));
}

bool is_short_of_registers(const Kernel& kernel, const Block& scope, int warps, int all_warps) {
  const Target& target = kernel.target();
  // Without descriptors, both operands pass through registers.
  const int operands = target.mma_atoms.front()->reads_descriptors() ? 1 : 2;
  return target.reallocates_registers &&
         accumulator_registers(kernel, scope, warps) + operands * kOperandRegisters > register_limit(all_warps);
}

int warps_short_of_registers(const Kernel& kernel, const Op& specialize) {
  // The registers never come back.
  if (specialize.parent() || !specialize.next()->is(OpKind::Yield)) return 0;
  int warps = 0;
  bool is_short = false;
  for (const Op* role : roles_in(specialize)) {
    if (collect(role->region(), OpKind::Mma).empty()) continue;
    const int own = role->as<RoleAttributes>().warps;
    if (own % 4 != 0 || role->as<RoleAttributes>().first_warp != warps) return 0;
    warps += own;
    is_short |= is_short_of_registers(kernel, role->region(), own, kernel.schedule.warps);
  }
  return is_short && warps >= 8 && warps <= 16 && warps < kernel.schedule.warps ? warps : 0;
}

int registers_after_handover(int warps, int all_warps, int kept) {
  constexpr int kMost = 232;
  const int groups = warps / 4, all_groups = (all_warps + 3) / 4;
  const int pool = register_limit(all_warps) * all_groups - kept * (all_groups - groups);
  return std::min(pool / groups / 8 * 8, kMost);
}

int pipeline_stages(Kernel& kernel, const Plan& plan, const Op& loop, int64_t stage_bytes, int deepest) {
  std::optional<int64_t> hint = plan.pinned.stages;
  Location location = hint ? kernel.signature.hints.at("stages").location : nullptr;
  if (loop.as<LoopHints>().stages) {
    hint = loop.as<LoopHints>().stages;
    location = loop.location;
  }
  const int64_t wanted = hint.value_or(std::clamp<int64_t>(shared_budget(kernel, plan) / stage_bytes, 2, deepest));
  const int stages = static_cast<int>(std::clamp<int64_t>(wanted, 1, plan.max_stages));
  if (hint && stages != *hint) {
    kernel.schedule.has_cut_stages = true;
    warn(kernel, location,
         cat("the hint 'stages = ", *hint, "' is not honoured: ",
             *hint < 1 ? "a loop has at least one stage"
                       : cat("shared memory has room for ", stages, " of ", stage_bytes, " bytes")));
  }
  if (stages == 1) {
    remark(kernel, loop.location, kPipelining,
           wanted > 1 ? lack_of_shared_memory()
                      : Obstacle{cat("the hint stages = ", wanted, " turns it off"), "remove it"});
  }
  return stages;
}

void reject_idle_stages(Kernel& kernel, const Plan& plan) {
  const auto has_stages = [](const Block& scope) {
    return llvm::any_of(collect(scope, OpKind::Slot),
                        [](const Op* slot) { return slot->as<BufferRef>().buffer->stages > 1; });
  };
  if (kernel.schedule.has_cut_stages) return;
  const std::string reason =
      cat("no load can run ahead; that takes a tile of ", kSmallestPrefetch / 1024, " to ", kLargestPrefetch / 1024,
          " KiB in a loop, and -Wmissed-fast-path says what else is lacking");
  if (plan.pinned.stages > 1 && !has_stages(kernel.body)) reject_hint(kernel, "stages", reason);
  for (const Op* loop : collect(kernel.body, OpKind::For)) {
    const auto stages = loop->as<LoopHints>().stages;
    if (stages > 1 && !has_stages(loop->region()))
      warn(kernel, loop->location, cat("the hint 'stages = ", *stages, "' is not honoured: ", reason));
  }
}

void reject_hint(Kernel& kernel, const std::string& key, const std::string& reason) {
  const Hint& hint = kernel.signature.hints.at(key);
  warn(kernel, hint.location, cat("the hint '", key, " = ", hint.value, "' is not honoured: ", reason));
}

}  // namespace tile2cu::transforms
