// Lets several tile blocks of one warp share a CUDA block, where a multiprocessor would start blocks too slowly or hold
// too few of them. The launcher does that only in a large grid.
//
//   schedule warps=1    ->    schedule warps=1 packed=4
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/roles.h"
#include "transforms/cost/model.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

void pack_blocks(Kernel& kernel, const Plan& /*plan*/) {
  constexpr int kPacked = 4;
  constexpr int64_t kMostSharedBytes = 8192;
  Schedule& schedule = kernel.schedule;
  const bool is_plain = schedule.threads() == kWarpSize && !schedule.persistent && !schedule.occupancy &&
                        schedule.queues.empty() && schedule.maps.empty() && !kernel.is_dependent() &&
                        schedule.shared_bytes <= kMostSharedBytes && !has_own_roles(kernel) &&
                        collect(kernel.body, OpKind::PerThread).empty() && !blocks_communicate(kernel);
  const auto is_along_x = [](const Op* id) { return id->as<Axis>().axis == 0; };
  if (!is_plain || llvm::none_of(collect(kernel.body, OpKind::BlockId), is_along_x)) return;
  const Estimate alone = estimate(kernel);
  if (alone.occupancy.blocks == kernel.target().multiprocessor.blocks || alone.cost.busy.largest() == Unit::Launch)
    schedule.packed = kPacked;
}

}  // namespace tile2cu::transforms
