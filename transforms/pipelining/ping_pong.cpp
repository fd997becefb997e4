// Lets the warpgroups of a persistent kernel take turns at the tensor cores, where each block's products are one
// unbroken run. One warpgroup's stores then overlap the next one's products.
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

void ping_pong(Kernel& kernel, const Plan& /*plan*/) {
  const std::vector<Op*> roles = collect(kernel.body, OpKind::Role);
  if (!kernel.schedule.producer_warps || !kernel.schedule.persistent ||
      kernel.schedule.warps * kWarpSize <= kWarpgroupSize)
    return;
  Op& grid = grid_loop(roles.back()->region());
  const std::vector<Op*> waits = collect(grid.region(), OpKind::MmaWait);
  if (waits.size() != 1 || waits.front()->parent() != &grid || !waits.front()->previous()->is(OpKind::For)) return;
  Op& run = *waits.front()->previous();
  bool is_unbroken = true;
  walk(run.region(), [&](Op& op) {
    is_unbroken &= is_pure(op) || llvm::is_contained({OpKind::Mma, OpKind::For, OpKind::Yield, OpKind::Check}, op.kind);
  });
  if (!is_unbroken) return;

  const auto add = [](Builder builder, PingPongStep step) {
    builder.location = nullptr;
    builder.create(OpKind::PingPong, {}, {}, step);
  };
  add(Builder(&grid), PingPongStep::Start);
  add(Builder(&run), PingPongStep::Take);
  add(Builder::after(&run), PingPongStep::Pass);
  add(Builder::after(&grid), PingPongStep::End);
}

}  // namespace tile2cu::transforms
