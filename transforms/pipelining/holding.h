// What it takes to read the item of a channel where it lies, long after the program has popped it.
//
// To the program a pop frees its place at once. A reader that holds on to the stage keeps the pusher waiting, and must
// then not wait for anything that the pusher has yet to do; or the queue needs stages beyond the channel's depth.
#pragma once

#include "transforms/passes.h"

namespace tile2cu::transforms {

/// The uses of one channel within one `Specialize`.
struct ChannelUses {
  /// Null once it is a queue.
  Op* channel = nullptr;
  int depth = 1;
  std::vector<Op*> pushes, pops;
  /// Whether each block of the pusher's code, and of `reader`'s, uses both once or neither. The two then never drift
  /// apart by a whole item.
  bool is_in_step_with(const ChannelUses& other, const Op* reader) const;
};

std::vector<ChannelUses> channels_of(const Kernel& kernel);

/// The spare stages that let `pop` hold its own until `last`, in the same block, is done; none if no number would.
std::optional<int> spare_stages(const ChannelUses& channel_uses, Op& pop, const Op& last,
                                llvm::ArrayRef<ChannelUses> all);
/// Whether all that the block of `pop` waits for are items that arrive in step with its own.
bool waits_in_step(const ChannelUses& channel_uses, const Op& pop, llvm::ArrayRef<ChannelUses> all);

/// Whether no deadlock comes of a reader that waits for a stage an iteration late, or for others while it holds one.
bool may_wait_late(const Kernel& kernel, const Queue& queue);
/// The same for one that releases a stage an iteration late.
bool may_hold_two(const Kernel& kernel, const Queue& queue);

/// Whether the roles wait for nothing but rounds of one item from each channel, all from one pusher. Any depth then
/// does.
bool flows_one_way(const Kernel& kernel, llvm::ArrayRef<ChannelUses> all);

/// Whether each reader takes one item in each pass through a block of its code.
bool pops_once(const ChannelUses& channel_uses);

}  // namespace tile2cu::transforms
