// A producer need not wait for a stage that the consumers release before one which it has just waited for. Such a queue
// loses its releases and its `empty` barriers.
#include <llvm/ADT/MapVector.h>

#include "transforms/memory/buffers.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

struct QueueSteps {
  std::vector<Op*> acquires, releases;

  bool has_one_of_each() const { return acquires.size() == 1 && releases.size() == 1; }
};

bool precedes(const Op& a, const Op& b) { return a.block() == b.block() && a.is_before(b); }

/// Whether `outer` is acquired before `inner` and released after it, each time.
bool encloses(const QueueSteps& outer, const QueueSteps& inner) {
  return outer.has_one_of_each() && inner.has_one_of_each() && precedes(*outer.acquires[0], *inner.acquires[0]) &&
         precedes(*inner.releases[0], *outer.releases[0]);
}

}  // namespace

void share_releases(Kernel& kernel, const Plan& /*plan*/) {
  // The threads of a producer that makes copies wait only for the stages that they fill.
  if (!has_single_producer(kernel)) return;
  llvm::MapVector<Queue*, QueueSteps> queues;
  for (Op* op : collect(kernel.body, OpKind::QueueAcquire)) queues[op->as<QueueRef>().queue].acquires.push_back(op);
  for (Op* op : collect(kernel.body, OpKind::QueueRelease)) queues[op->as<QueueRef>().queue].releases.push_back(op);
  for (auto& [inner, inner_steps] : queues) {
    for (auto& [outer, outer_steps] : queues) {
      if (inner->is_paired || inner->holds_sums || inner->stages < outer->stages || !encloses(outer_steps, inner_steps))
        continue;
      outer->read_by_threads |= inner->read_by_threads || is_read_by_threads(kernel, *inner);
      inner_steps.releases[0]->erase();
      inner_steps.releases.clear();
    }
  }
}

}  // namespace tile2cu::transforms
