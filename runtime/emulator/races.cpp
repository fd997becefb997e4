#include "races.h"

#include <algorithm>

namespace tile2cu::emulator {

const char* name_of(AccessKind kind) {
  constexpr const char* kNames[] = {"access",
                                    "read",
                                    "write",
                                    "atomic read",
                                    "atomic write",
                                    "block-scope atomic read",
                                    "block-scope atomic write",
                                    "cp.async read",
                                    "cp.async write",
                                    "TMA read",
                                    "TMA write",
                                    "wgmma read",
                                    "tcgen05 read",
                                    "try_cancel write",
                                    "TMA addition"};
  return kNames[static_cast<int>(kind)];
}

void RaceCheck::visit(ShadowLine::Cells cells, bool in_shared_memory) {
  const bool is_exclusive = writes(access_.kind) && !is_atomic(access_.kind);
  for (Cell& cell : cells) {
    if (cell.write.kind != AccessKind::none) require_order(cell.write, in_shared_memory);
    for (const Access& other : cell.others) {
      if (conflicts_with(other)) require_order(other, in_shared_memory);
    }
    if (is_exclusive) {
      cell = {access_, {}};
    } else {
      slot_in(cell) = access_;
    }
  }
}

bool RaceCheck::conflicts_with(const Access& earlier) const {
  if (earlier.kind == AccessKind::none || (!writes(earlier.kind) && !writes(access_.kind))) return false;
  if (!is_atomic(earlier.kind) || !is_atomic(access_.kind)) return true;
  if (!has_block_scope(earlier.kind) && !has_block_scope(access_.kind)) return false;
  return earlier.cluster != access_.cluster || earlier.actor / thread_.grid->block_threads != thread_.block->rank;
}

Stamp RaceCheck::end_of(const Access& earlier) const {
  if (is_asynchronous(earlier.kind)) return thread_.grid->completions[earlier.time];
  return {earlier.cluster, earlier.actor, earlier.time};
}

void RaceCheck::require_order(const Access& earlier, bool in_shared_memory) {
  if (earlier == last_ordered_) return;
  const Stamp end = end_of(earlier);
  const bool changes_proxy = uses_async_proxy(access_.kind) && !uses_async_proxy(earlier.kind) &&
                             (settings.needs_all_fences || !is_asynchronous(earlier.kind));
  const uint32_t actors = earlier.kind == AccessKind::wgmma_read ? kWarpgroupSize / kWarpSize : 1;
  for (int warp = 0; warp < warps_; ++warp) {
    const Thread& issuer = (&thread_)[static_cast<ptrdiff_t>(warp) * kWarpSize];
    for (uint32_t actor = end.actor; actor < end.actor + actors; ++actor) {
      if (!issuer.knows({end.cluster, actor, end.time})) report_race(issuer, earlier, in_shared_memory);
    }
    if (changes_proxy) require_proxy_fence(issuer, earlier, in_shared_memory);
  }
  last_ordered_ = earlier;
}

// A writer must fence before it signals. After a read, the fence may also be the issuer's.
void RaceCheck::require_proxy_fence(const Thread& issuer, const Access& earlier, bool in_shared_memory) const {
  if (!in_shared_memory) {
    if (!writes(earlier.kind)) return;
    fault(issuer,
          format("missing proxy fence: %s of global memory that this kernel has written; fence_async_proxy covers only "
                 "shared memory",
                 name_of(access_.kind)),
          {note_on(earlier)});
  }
  const Stamp end = end_of(earlier);
  // A cp.async that completes on an mbarrier has no thread that could fence after it.
  const bool has_thread = end.actor < issuer.cluster->blocks.size() * issuer.grid->block_threads;
  if (has_thread) {
    const std::vector<uint32_t>& fences = issuer.cluster->thread(end.actor).proxy_fences;
    const auto next = std::upper_bound(fences.begin(), fences.end(), end.time);
    if (next != fences.end() && issuer.knows({end.cluster, end.actor, *next})) return;
  }
  if ((!has_thread || !writes(earlier.kind)) && covers(issuer.clock_at_proxy_fence, end)) return;
  fault(issuer,
        format("missing proxy fence: %s of shared memory after an ordinary %s, whose thread must run fence_async_proxy "
               "before it signals",
               name_of(access_.kind), writes(earlier.kind) ? "write" : "read"),
        {note_on(earlier)});
}

// Prefers to forget an access that this one stands in for, then one of the same warp.
Access& RaceCheck::slot_in(Cell& cell) const {
  for (Access& other : cell.others) {
    if (other.kind == AccessKind::none) return other;
    if (other.kind != access_.kind) continue;
    if ((other.actor == access_.actor && other.cluster == access_.cluster) || thread_.knows(end_of(other)))
      return other;
  }
  for (Access& other : cell.others) {
    const bool same_warp = other.cluster == access_.cluster && other.actor / kWarpSize == access_.actor / kWarpSize;
    if (other.kind == access_.kind && same_warp && cell.others[0].actor / kWarpSize != cell.others[1].actor / kWarpSize)
      return other;
  }
  return cell.others[random_below(2)];
}

Note RaceCheck::note_on(const Access& earlier) const {
  return {{address_of(earlier.site)},
          format("the earlier %s, by %s", name_of(earlier.kind),
                 thread_.grid->describe(earlier.cluster, earlier.actor).c_str())};
}

void RaceCheck::report_race(const Thread& issuer, const Access& earlier, bool in_shared_memory) const {
  const char* space = in_shared_memory ? "shared" : "global";
  const char* now = name_of(access_.kind);
  const char* before = name_of(earlier.kind);
  fault(issuer,
        is_asynchronous(earlier.kind)
            ? format("%s of %s memory while a %s of it may still be in flight", now, space, before)
            : format("data race on %s memory: this %s is not ordered with an earlier %s", space, now, before),
        {note_on(earlier)});
}

}  // namespace tile2cu::emulator
