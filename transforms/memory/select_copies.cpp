// Turns loads that only pass through registers on their way to a buffer into copies: TMA from a producer warp where
// loads repeat, TMA from the block's first thread where they do not, else cp.async, which for a gather may be the
// producer's too, or a plain copy. The pipelining passes add the waits of those that repeat.
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/roles.h"
#include "transforms/cost/budget.h"
#include "transforms/layout/vectors.h"
#include "transforms/memory/buffers.h"
#include "transforms/memory/copies.h"
#include "transforms/passes.h"
#include "transforms/pipelining/buffer_loads.h"
#include "transforms/pipelining/producer_copies.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

bool repeats(const Kernel& kernel, const StagedLoad& staged) {
  return kernel.schedule.persistent || enclosing_loop(*staged.load);
}

bool wants_producer(Kernel& kernel, const Plan& plan, llvm::ArrayRef<StagedLoad> by_tma, bool has_copies) {
  const auto hint = plan.pinned.specialize;
  if (has_own_roles(kernel)) {
    if (hint.value_or(0)) reject_hint(kernel, "warp_specialize", "the program has roles of its own");
    return false;
  }
  if (kernel.signature.joins_grid) {
    if (hint.value_or(0)) reject_hint(kernel, "warp_specialize", "all warps must come to the grid_sync");
    return false;
  }
  const bool has_room = kernel.schedule.warps < 32;
  const auto benefits = [&](const StagedLoad& staged) {
    return suits_producer(kernel, staged) && (hint || repeats(kernel, staged));
  };
  const bool wants =
      has_room && hint.value_or(plan.pinned.stages != 1) && (has_copies || llvm::any_of(by_tma, benefits));
  if (!wants && hint.value_or(0) && kernel.target().has_tma()) {
    reject_hint(
        kernel, "warp_specialize",
        has_room ? "no load of a matrix operand or a halo suits TMA" : "a block has no warp left for a producer");
  }
  return wants;
}

/// The other side of `wants_producer`, for a load that repeats and suits one.
Obstacle lack_of_producer(const Kernel& kernel, const Plan& plan) {
  if (has_own_roles(kernel))
    return {"the program has roles of its own, and gets no producer",
            "push the load through a channel from another role"};
  if (kernel.signature.joins_grid)
    return {"all warps must come to the grid_sync", "end the kernel there, and launch another"};
  if (plan.pinned.specialize == 0) return {"the hint warp_specialize = false leaves it no producer", "remove it"};
  if (plan.pinned.stages == 1) return {"the hint stages = 1 leaves it no producer", "remove it"};
  return {"the block has no warp left for a producer", "ask for fewer warps with num_worker_warps_per_cta"};
}

bool loads_between(const Op& first, const Op& last) {
  bool loads = false;
  const auto visit = [&](Op& op) { loads |= is_access(op) && !writes_global(op); };
  for (Op* op = first.next(); op != &last; op = op->next()) {
    visit(*op);
    for (const auto& region : op->regions()) walk(*region, visit);
  }
  return loads;
}

/// A load of interior tiles is awaited in a second branch, if other loads can then start meanwhile.
Op* place_of_wait(const Kernel& kernel, Op& load) {
  Op *deadline = deadline_of(kernel, load), *branch = load.parent();
  if (!deadline->is(OpKind::Yield) || !branch || !branch->is(OpKind::If) || load.block() != &branch->region(0) ||
      access_of(load).shared->block() != branch->block())
    return deadline;
  Op* later = deadline_of(kernel, load, branch);
  if (!loads_between(*branch, *later)) return deadline;
  const Op* again = Builder(later).branch(branch->operand(0));
  Builder(again->region(1), later->location).yield();
  return Builder(again->region(0), later->location).yield();
}

void await_in_place(Kernel& kernel, Op& load) {
  Buffer& buffer = buffer_of(access_of(load).shared);
  buffer.queue = &kernel.schedule.queues.emplace_back(
      Queue{.name = buffer.name, .bytes = buffer.tile_bytes(), .is_single_use = true});
  Builder(place_of_wait(kernel, load)).create(OpKind::QueueWait, {}, {}, QueueRef{buffer.queue});
}

/// Such as those that brought a gather's positions to the consumers' threads.
void remove_unread_writes(Kernel& kernel) {
  llvm::DenseMap<const Buffer*, size_t> users;
  for (const Op* slot : collect(kernel.body, OpKind::Slot))
    users[slot->as<BufferRef>().buffer] += users_through_views(slot->result()).size();
  const auto is_unread = [&](const Op& op) {
    return op.is(OpKind::WriteShared) && users.lookup(&buffer_of(op.operand(0))) == 1;
  };
  remove_dead_code(kernel.body, [&](const Op& op) { return has_effect(op) && !is_unread(op); });
}

}  // namespace

void select_copies(Kernel& kernel, const Plan& plan) {
  Assumptions facts(kernel, plan);
  std::vector<StagedLoad> by_tma, by_threads;
  const auto leave_to_threads = [&](const StagedLoad& staged, const Obstacle& obstacle) {
    if (kernel.target().has_tma()) remark(kernel, *staged.load, kTmaLoads, obstacle);
    by_threads.push_back(staged);
  };
  for (const StagedLoad& staged : staged_loads(kernel)) {
    if (only_streams(kernel, plan, staged.shared())) {
      by_threads.push_back(staged);
      continue;
    }
    std::optional<Obstacle> obstacle;
    if (repeats(kernel, staged))
      obstacle = has_own_roles(kernel) ? lack_of_producer(kernel, plan) : producer_obstacle(kernel, staged);
    if (!obstacle) obstacle = tma_obstacle(kernel, plan, staged, facts);
    obstacle ? leave_to_threads(staged, *obstacle) : by_tma.push_back(staged);
  }

  ProducerCopies copies(kernel, plan, by_threads, facts);
  const bool has_producer = wants_producer(kernel, plan, by_tma, !copies.empty());
  if (has_producer) copies.hand_to_producer();
  std::vector<Op*> in_place;
  for (const StagedLoad& staged : by_tma) {
    if (has_producer ? !suits_producer(kernel, staged) : repeats(kernel, staged)) {
      leave_to_threads(staged, producer_obstacle(kernel, staged).value_or(lack_of_producer(kernel, plan)));
    } else if (Op* load = make_copy(kernel, staged, OpKind::TmaLoad, facts); !has_producer) {
      in_place.push_back(load);
    }
  }
  for (const StagedLoad& staged : by_threads) {
    const auto obstacle = async_copy_obstacle(kernel, staged, vector_obstacle(*staged.load, facts));
    if (obstacle && enclosing_loop(*staged.load)) remark(kernel, *staged.load, kPipelining, *obstacle);
    if (const auto kind = copy_by_threads(kernel, staged)) {
      make_copy(kernel, staged, *kind, facts);
    } else if (const Layout& layout = staged.load->result()->layout;
               staged.load->as<AccessAttributes>().transfer.layout != layout) {
      // It was laid out for a copy, but has to fill its tile's registers after all.
      set_transfer(*staged.load, layout, facts);
    }
  }
  for (Op* load : in_place) await_in_place(kernel, *load);
  remove_dead_code(kernel.body);
  if (has_producer && !copies.empty()) remove_unread_writes(kernel);
  add_spare_rows(kernel);
}

}  // namespace tile2cu::transforms
