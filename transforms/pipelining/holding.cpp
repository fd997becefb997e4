#include "transforms/pipelining/holding.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "ir/analysis/effects.h"
#include "ir/roles.h"

namespace tile2cu::transforms {
namespace {

const Queue* channel_queue_of(const Op& op) {
  const auto* step = std::get_if<QueueRef>(&op.attributes);
  return step && step->queue->is_channel ? step->queue : nullptr;
}

bool is_push(const Op& op) { return op.is(OpKind::Push) || (op.is(OpKind::QueueAcquire) && channel_queue_of(op)); }
bool is_pop(const Op& op) { return op.is(OpKind::Pop) || (op.is(OpKind::QueueWait) && channel_queue_of(op)); }

const ChannelUses* uses_of(const Queue& queue, llvm::ArrayRef<ChannelUses> all) {
  const auto* found = llvm::find_if(all, [&](const ChannelUses& each) {
    return !each.pops.empty() && channel_queue_of(*each.pops.front()) == &queue;
  });
  return found == all.end() ? nullptr : found;
}

bool have_same_blocks(llvm::ArrayRef<Op*> a, llvm::ArrayRef<Op*> b) {
  const auto blocks_of = [](llvm::ArrayRef<Op*> ops) {
    llvm::SmallDenseSet<const Block*> blocks;
    for (const Op* op : ops) blocks.insert(op->block());
    return blocks;
  };
  return a.size() == b.size() && blocks_of(a).size() == a.size() && blocks_of(a) == blocks_of(b);
}

void walk_with(Op& op, llvm::function_ref<void(Op&)> visit) {
  visit(op);
  for (const auto& region : op.regions()) walk(*region, visit);
}

/// Whether `op` may wait for something that the pusher of `channel` does after the push which a held stage delays.
bool may_wait_for_pusher(const Op& op, const ChannelUses& channel_uses, llvm::ArrayRef<ChannelUses> all) {
  if (!is_pop(op)) return is_push(op) || op.is(OpKind::Atomic) || is_opaque(op);
  const ChannelUses& other =
      *llvm::find_if(all, [&](const ChannelUses& each) { return llvm::is_contained(each.pops, &op); });
  return !channel_uses.is_in_step_with(other, role_of(op));
}

}  // namespace

bool ChannelUses::is_in_step_with(const ChannelUses& other, const Op* reader) const {
  const auto own = [&](llvm::ArrayRef<Op*> all) {
    return llvm::filter_to_vector(all, [&](const Op* pop) { return role_of(*pop) == reader; });
  };
  return have_same_blocks(pushes, other.pushes) && have_same_blocks(own(pops), own(other.pops));
}

std::vector<ChannelUses> channels_of(const Kernel& kernel) {
  llvm::MapVector<std::pair<const void*, const Op*>, ChannelUses> found;
  walk(kernel.body, [&](Op& op) {
    if (!is_push(op) && !is_pop(op)) return;
    const Queue* queue = channel_queue_of(op);
    ChannelUses& channel_uses = found[{queue ? static_cast<const void*>(queue) : op.operand(0), role_of(op)->parent()}];
    channel_uses.channel = queue ? nullptr : op.operand(0)->op();
    channel_uses.depth = queue ? queue->depth : channel_uses.channel->as<ChannelAttributes>().depth;
    (is_push(op) ? channel_uses.pushes : channel_uses.pops).push_back(&op);
  });
  const auto channels = llvm::make_second_range(found);
  return {channels.begin(), channels.end()};
}

std::optional<int> spare_stages(const ChannelUses& channel_uses, Op& pop, const Op& last,
                                llvm::ArrayRef<ChannelUses> all) {
  // A pusher that never comes round the queue never waits.
  const auto repeats = [](const Op* push) { return enclosing_loop(*push) != enclosing_loop(*role_of(*push)); };
  if (std::ssize(channel_uses.pushes) <= channel_uses.depth && llvm::none_of(channel_uses.pushes, repeats)) return 0;
  int later_pops = 0;
  bool may_wait = false, is_bounded = true;
  for (Op* op = pop.next(); op != last.next(); op = op->next()) {
    walk_with(*op, [&](Op& inner) {
      const bool is_own = llvm::is_contained(channel_uses.pops, &inner);
      later_pops += is_own;
      is_bounded &= !is_own || &inner == op;
      may_wait |= is_own || may_wait_for_pusher(inner, channel_uses, all) || (inner.is(OpKind::Pop) && &inner != op);
    });
  }
  return is_bounded ? std::optional(may_wait + later_pops) : std::nullopt;
}

bool waits_in_step(const ChannelUses& channel_uses, const Op& pop, llvm::ArrayRef<ChannelUses> all) {
  bool is_in_step = true;
  walk(*pop.block(), [&](Op& op) {
    is_in_step &= !may_wait_for_pusher(op, channel_uses, all) && (!is_pop(op) || op.block() == pop.block());
  });
  return is_in_step;
}

bool flows_one_way(const Kernel& kernel, llvm::ArrayRef<ChannelUses> all) {
  bool has_other_waits = false;
  walk(kernel.body, [&](Op& op) { has_other_waits |= role_of(op) && (op.is(OpKind::Atomic) || is_opaque(op)); });
  return !has_other_waits && llvm::all_of(all, [&](const ChannelUses& each) {
    return each.pushes.size() == 1 && each.pops.size() == 1 && role_of(*each.pushes[0]) != role_of(*each.pops[0]) &&
           each.pushes[0]->block() == all[0].pushes[0]->block() && each.pops[0]->block() == all[0].pops[0]->block();
  });
}

bool pops_once(const ChannelUses& channel_uses) {
  return llvm::all_of(channel_uses.pops, [&](const Op* pop) {
    return llvm::count_if(channel_uses.pops, [&](const Op* other) { return pop->block()->contains(other->block()); }) ==
           1;
  });
}

bool may_wait_late(const Kernel& kernel, const Queue& queue) {
  if (!queue.is_channel) return true;
  const std::vector<ChannelUses> all = channels_of(kernel);
  const ChannelUses* own = uses_of(queue, all);
  return own && queue.depth > 1 &&
         llvm::all_of(own->pops, [&](const Op* pop) { return waits_in_step(*own, *pop, all); });
}

bool may_hold_two(const Kernel& kernel, const Queue& queue) {
  if (may_wait_late(kernel, queue)) return true;
  const std::vector<ChannelUses> all = channels_of(kernel);
  const ChannelUses* own = uses_of(queue, all);
  return own && queue.stages >= queue.depth + 2 && pops_once(*own);
}

}  // namespace tile2cu::transforms
