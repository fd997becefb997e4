// Which warps run an operation.
#pragma once

#include "ir/kernel.h"

namespace tile2cu::ir {

/// The `Role` that `block` lies in; null if the whole block of threads runs it.
Op* role_of(const Block& block);
inline Op* role_of(const Op& op) { return role_of(*op.block()); }

int warps_in(const Kernel& kernel, const Block& block);
inline int warps_at(const Kernel& kernel, const Op& op) { return warps_in(kernel, *op.block()); }

/// Whether it is the role that the compiler has split off for the loads.
inline bool is_producer(const Kernel& kernel, const RoleAttributes& role) {
  return role.first_warp == kernel.schedule.warps;
}
/// Whether the compiler has split off a producer, and one thread makes all its loads.
bool has_single_producer(const Kernel& kernel);
/// Whether the program divides its warps itself.
bool has_own_roles(const Kernel& kernel);
/// The roles of a `Specialize`.
std::vector<Op*> roles_in(const Op& specialize);
/// The operations of one kind that the warps of `team`, a role's region or a kernel's body, run together.
std::vector<Op*> collect_own(const Block& team, OpKind kind);

/// Whether `op` hands something to another role through a channel, or takes something over.
bool uses_channel(const Op& op);
/// The operations of one kind that write the stage of a `QueueCommit`.
std::vector<Op*> fillers_of(const Op& commit, OpKind kind);
/// Whether its producer waits for a stage to be released. Else it is used once, or another queue's release frees it.
inline bool has_empty_barriers(const Queue& queue) {
  return !queue.is_single_use && (queue.is_channel || queue.releases > 0);
}

}  // namespace tile2cu::ir
