// Counts the arrivals that fill a queue's stage and those that free it, from the roles that commit and release it.
//
// The threads that have read a channel's stage arrive one by one: compute-sanitizer does not see that a lane can vouch
// for its warp. Elsewhere one lane does. TMA's bytes are announced with an arrival of their own.
#include <llvm/ADT/SetVector.h>

#include "ir/roles.h"
#include "transforms/memory/buffers.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

void count_for(const Op& role) {
  const auto& attributes = role.as<RoleAttributes>();
  const int threads = attributes.single_thread ? 1 : attributes.warps * kWarpSize;
  llvm::SetVector<Queue*> read;
  for (const Op* step : collect(role.region(), OpKind::QueueRelease)) read.insert(step->as<QueueRef>().queue);
  for (Queue* queue : read) {
    const int own = queue->is_channel && queue->read_by_threads ? threads : attributes.warps;
    queue->releases += queue->is_paired || (queue->is_joint && queue->holds_sums) ? 2 * own : own;
  }
  for (Op* commit : collect(role.region(), OpKind::QueueCommit)) {
    Queue& queue = *commit->as<QueueRef>().queue;
    const bool is_implied = attributes.single_thread && queue.bytes &&
                            fillers_of(*commit, OpKind::WriteShared).empty() &&
                            fillers_of(*commit, OpKind::Copy).empty() && fillers_of(*commit, OpKind::CopyAsync).empty();
    queue.commits = (queue.bytes > 0 ? 1 : 0) + (is_implied ? 0 : threads);
    if (is_implied) commit->erase();
  }
}

}  // namespace

void count_arrivals(Kernel& kernel, const Plan& /*plan*/) {
  for (Queue& queue : kernel.schedule.queues)
    queue.read_by_threads |= !queue.holds_sums && is_read_by_threads(kernel, queue);
  for (const Op* role : collect(kernel.body, OpKind::Role)) count_for(*role);
}

}  // namespace tile2cu::transforms
