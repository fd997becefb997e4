// What it takes to read the item of a channel where it lies, long after the program has popped it.
//
// To the program a pop frees its place at once. A reader that holds on to the stage keeps the pusher waiting, and must
// then not wait for anything that the pusher has yet to do; or the ring needs stages beyond the channel's depth.
#pragma once

#include "transforms/passes.h"

namespace tile2cu::transforms {

/// The uses of one channel within one `Specialize`.
struct Queue {
  Op* channel = nullptr;
  std::vector<Op*> pushes, pops;

  int depth() const { return channel->as<ChannelAttributes>().depth; }
  /// Whether each block of the pusher's code, and of `reader`'s, uses both once or neither. The two then never drift
  /// apart by a whole item.
  bool is_in_step_with(const Queue& other, const Op* reader) const;
};

std::vector<Queue> queues_of(const Kernel& kernel);

/// The spare stages that let `pop` hold its own until `last`, in the same block, is done; none if no number would.
std::optional<int> spare_stages(const Queue& queue, Op& pop, const Op& last, llvm::ArrayRef<Queue> all);
/// Whether all that the block of `pop` waits for are items that arrive in step with its own.
bool waits_in_step(const Queue& queue, const Op& pop, llvm::ArrayRef<Queue> all);

}  // namespace tile2cu::transforms
