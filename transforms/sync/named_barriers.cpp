// Gives out the hardware's named barriers. Number 0 is the block's. Roles that run side by side get different ones; a
// barrier of the block separates them from other roles, which use the same numbers again.
//
//   role warps=8 { ping_pong ... }    ->    role warps=8 barrier=1 turn_barriers=2 { ping_pong ... }
//   role warps=4 { ... }                    role warps=4 barrier=4 { ... }
#include <llvm/ADT/MapVector.h>

#include "ir/base/text.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

void number_barriers(Kernel& kernel, const Plan& /*plan*/) {
  llvm::MapVector<const Op*, int> used;
  for (Op* op : collect(kernel.body, OpKind::Role)) {
    int& next = used.try_emplace(op->parent(), 1).first->second;
    const auto take = [&](int count) { return count > 0 ? std::exchange(next, next + count) : kNoBarrier; };
    auto& role = op->as<RoleAttributes>();
    // A single warp needs none.
    role.barrier = take(role.warps > 1 && !role.single_thread ? 1 : 0);
    role.turn_barriers =
        take(collect(op->region(), OpKind::PingPong).empty() ? 0 : role.warps * kWarpSize / kWarpgroupSize);
  }
  const int limit = kernel.target().limits.named_barriers;
  for (const auto& [specialize, count] : used) {
    if (count <= limit) continue;
    throw InputError(specialize ? specialize->location : kernel.signature.location,
                     cat("these roles need ", count, " barriers, and a block has ", limit,
                         "; merge some of them, or give them one warp each"));
  }
}

}  // namespace tile2cu::transforms
