#include "transforms/pipelining/queues.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "transforms/cost/budget.h"
#include "transforms/memory/buffers.h"

namespace tile2cu::transforms {
namespace {

void sink_with_views(Op& tile, Op* deadline) {
  if (tile.block() != deadline->block() || !tile.is_before(*deadline)) return;
  tile.move_before(deadline);
  for (const Use& use : tile.result()->uses()) {
    if (is_view(*use.user)) sink_with_views(*use.user, deadline);
  }
}

/// Loads that are first needed together.
struct Group {
  Op* deadline;
  std::vector<Op*> loads;
  /// The earlier group whose queue and buffers it goes on with.
  const Group* predecessor = nullptr;

  Buffer& buffer(size_t index) const { return buffer_of(access_of(*loads[index]).shared); }
  const Block& scope() const { return *deadline->block(); }
  int64_t bytes() const {
    int64_t sum = 0;
    for (size_t i = 0; i < loads.size(); ++i) sum += buffer(i).stage_bytes();
    return sum;
  }
};

/// Whether `later` loads the same kind of tile as `earlier` in a loop of its own, and so can use its queue.
bool can_continue(const Group& earlier, const Group& later, llvm::ArrayRef<Group> all) {
  const auto is_alike = [](const Op* a, const Op* b) {
    const Buffer &x = buffer_of(access_of(*a).shared), &y = buffer_of(access_of(*b).shared);
    return a->as<AccessAttributes>().transfer.map == b->as<AccessAttributes>().transfer.map && x.type == y.type &&
           x.order == y.order && x.spare_rows == y.spare_rows;
  };
  const auto interleaves = [&](const Group& other) {
    return (&other == &earlier || other.predecessor == &earlier) &&
           (other.scope().contains(&later.scope()) || later.scope().contains(&other.scope()));
  };
  return !earlier.predecessor && llvm::equal(earlier.loads, later.loads, is_alike) && llvm::none_of(all, interleaves);
}

void use_queue(const Group& group, Queue& queue) {
  const llvm::ArrayRef<Op*> loads = group.loads;
  Op* deadline = group.deadline;
  const auto next_stage = [&](OpKind kind, Op* before) {
    Value* stage = Builder(before).create(kind, {}, {Type{Scalar::I32}}, QueueRef{&queue})->result();
    stage->name = "stage";
    return stage;
  };
  Value *filled = next_stage(OpKind::QueueAcquire, loads.front()), *read = next_stage(OpKind::QueueWait, deadline);
  Op* last = read->op();
  for (Op* load : loads) {
    Access access = access_of(*load);
    Value* tile = access.shared;
    Buffer& buffer = buffer_of(tile);
    Builder builder(load);
    access.shared = slot(builder, buffer, filled);
    set_access(*load, access);

    tile->op()->add_operand(read);
    sink_with_views(*tile->op(), deadline);
    last = last_reader(tile, *last);
  }
  // TMA commits a stage with its bytes.
  if (llvm::any_of(loads, [](const Op* load) { return load->is(OpKind::CopyAsync); }))
    Builder::after(loads.back()).create(OpKind::QueueCommit, {filled}, {}, QueueRef{&queue});
  Builder::after(last).create(OpKind::QueueRelease, {read}, {}, QueueRef{&queue});
}

void use_once(const Group& group, Queue& queue) {
  queue.is_single_use = true;
  Builder(group.loads.front()).create(OpKind::QueueAcquire, {}, {}, QueueRef{&queue});
  Builder(group.deadline).create(OpKind::QueueWait, {}, {}, QueueRef{&queue});
}

/// The innermost loop around a group, which may be that over the grid.
const Op* loop_of(const Group& group) {
  const Op* loop = group.deadline->parent();
  while (loop && !is_loop(*loop)) loop = loop->parent();
  return loop;
}

/// The innermost loops get the depth. A queue around them gets a second stage if they leave room for it.
int stages_for(Kernel& kernel, const Plan& plan, const Group& group, llvm::ArrayRef<Group> all, int64_t room) {
  const auto is_outer = [&](const Group& outer) {
    return !loop_of(outer) || llvm::any_of(all, [&](const Group& other) {
      return loop_of(other) && loop_of(outer)->region().contains(loop_of(other)->block());
    });
  };
  int64_t inner_bytes = 0, outer_bytes = 0;
  for (const Group& other : all) (is_outer(other) ? outer_bytes : inner_bytes) += other.predecessor ? 0 : other.bytes();
  if (is_outer(group)) {
    const int64_t depth = std::clamp<int64_t>(kernel.hint("stages").value_or(3), 1, plan.max_stages);
    return loop_of(group) && depth > 1 && 2 * outer_bytes + depth * inner_bytes <= room ? 2 : 1;
  }
  // Small stages are better spent on a second block for the multiprocessor than on depth, if there is one.
  constexpr int64_t kLargeStage = 24 * 1024;
  const int deepest = inner_bytes >= kLargeStage ? 6 : plan.parts > 1 ? 8 : 4;
  return pipeline_stages(kernel, plan, *loop_of(group), inner_bytes, deepest);
}

}  // namespace

void build_queues(Kernel& kernel, const Plan& plan, llvm::ArrayRef<Op*> loads) {
  llvm::MapVector<Op*, std::vector<Op*>> by_deadline;
  for (Op* load : loads) by_deadline[deadline_of(kernel, *load)].push_back(load);
  std::vector<Group> groups;
  groups.reserve(by_deadline.size());
  int64_t room = shared_budget(kernel, plan) - kBarrierBytes;
  for (const Buffer* buffer : live_buffers(kernel)) room -= buffer->bytes();
  for (const auto& [deadline, together] : by_deadline) {
    Group group{deadline, together};
    const auto earlier = llvm::find_if(groups, [&](const Group& other) { return can_continue(other, group, groups); });
    if (earlier != groups.end()) group.predecessor = &*earlier;
    room += groups.emplace_back(group).bytes();
  }

  for (const Group& group : groups) {
    if (!group.predecessor)
      kernel.schedule.queues.push_back({group.buffer(0).name, stages_for(kernel, plan, group, groups, room)});
    for (size_t i = 0; i < group.loads.size(); ++i) {
      if (group.predecessor) {
        slot_of(access_of(*group.loads[i]).shared)->as<BufferRef>().buffer = &group.predecessor->buffer(i);
        continue;
      }
      Buffer& buffer = group.buffer(i);
      buffer.queue = &kernel.schedule.queues.back();
      buffer.stages = buffer.queue->stages;
      if (group.loads[i]->is(OpKind::TmaLoad)) buffer.queue->bytes += buffer.tile_bytes();
    }
  }
  for (const Group& group : groups) {
    Queue& queue = *group.buffer(0).queue;
    const auto users = llvm::count_if(groups, [&](const Group& other) { return other.buffer(0).queue == &queue; });
    users == 1 && !loop_of(group) ? use_once(group, queue) : use_queue(group, queue);
  }
  if (kernel.schedule.queues.size() == 1) kernel.schedule.queues.front().name.clear();
}

}  // namespace tile2cu::transforms
