#include "tensor_memory.h"

#include <algorithm>

#include "grid.h"

namespace tile2cu::emulator {
namespace {

using UseKind = TensorUse::Kind;

const char* name_of(UseKind kind) {
  constexpr const char* kNames[] = {
      "", "tcgen05.ld", "tcgen05.st", "tcgen05.dealloc", "tcgen05.mma", "tcgen05.mma", "tcgen05.cp"};
  return kNames[static_cast<int>(kind)];
}

// Whether both are one thread's, and the tensor cores keep them in order.
bool is_pipelined(const TensorUse& earlier, const TensorUse& later) {
  if (earlier.is_by_warp() || earlier.end.actor != later.end.actor) return false;
  if (earlier.kind == UseKind::sum) return later.kind == UseKind::sum && earlier.accumulator == later.accumulator;
  return (earlier.kind == UseKind::copy) != (later.kind == UseKind::copy) || later.kind == UseKind::copy;
}

bool is_awaited_by_same_warp(const Thread& thread, const TensorUse& earlier, const TensorUse& later) {
  const auto covers_it = [&](const TensorTransfers& own) {
    return own.actor == earlier.end.actor && earlier.end.time <= own.waits;
  };
  return later.is_by_warp() && (covers_it(thread.warp->tensor.loads) || covers_it(thread.warp->tensor.stores));
}

void require_tensor_order(const Thread& thread, const TensorUse& earlier, const TensorUse& later) {
  if (is_pipelined(earlier, later) || is_awaited_by_same_warp(thread, earlier, later)) return;
  const Thread* first = later.is_by_warp() ? thread.warp->lanes : &thread;
  for (const Thread* lane = first; lane != first + (later.is_by_warp() ? kWarpSize : 1); ++lane) {
    if (covers(settings.needs_all_fences ? lane->clock_at_tensor_fence : lane->clock, earlier.end)) continue;
    const char* remedy = earlier.is_by_warp() ? "its wait, tcgen05.fence::before_thread_sync and a barrier"
                                              : "a tcgen05.commit and a wait for its mbarrier";
    fault_at({address_of(later.site)},
             (lane->knows(earlier.end)
                  ? format("missing tcgen05.fence::after_thread_sync before this %s", name_of(later.kind))
                  : format("%s of tensor memory while a %s of it may still be in flight; that needs %s",
                           name_of(later.kind), name_of(earlier.kind), remedy)) +
                 ", in " + describe(*lane),
             {{{address_of(earlier.site)},
               format("the earlier %s, by %s", name_of(earlier.kind),
                      thread.grid->describe(earlier.end.cluster, earlier.thread).c_str())}});
  }
}

}  // namespace

void TensorMemory::use(const Thread& thread, const TensorUse& use, int lane, int first, int count) {
  const auto holds = [&](const Allocation& own) {
    return first >= own.first && first + count <= own.first + own.columns;
  };
  if (lane >= kTensorLanes || std::none_of(allocations_.begin(), allocations_.end(), holds)) {
    fault(thread, format("out-of-bounds %s: lane %d, columns %d to %d of tensor memory are not allocated",
                         name_of(use.kind), lane, first, first + count - 1));
  }
  if (!settings.checks()) return;
  TensorUse ordered;
  const auto follow = [&](const TensorUse& earlier) {
    if (earlier.kind == UseKind::none ||
        (earlier.end.actor == ordered.end.actor && earlier.end.time == ordered.end.time &&
         earlier.kind == ordered.kind && earlier.accumulator == ordered.accumulator))
      return;
    require_tensor_order(thread, earlier, use);
    ordered = earlier;
  };
  for (int column = first; column < first + count; ++column) {
    Shadow& shadow = shadows_[lane / kGroupLanes * kTensorColumns + column];
    follow(shadow.write);
    if (use.writes()) {
      for (const TensorUse& read : shadow.reads) follow(read);
      shadow = {use, {}};
    } else {
      const bool takes_first = shadow.reads[0].kind == UseKind::none || shadow.reads[0].end.actor == use.end.actor;
      shadow.reads[takes_first ? 0 : 1] = use;
    }
  }
}

void TensorMemory::add(const Allocation& allocation) {
  cells_.resize(size_t{kTensorLanes} * kTensorColumns);
  if (settings.checks()) shadows_.resize(size_t{kTensorLanes} / kGroupLanes * kTensorColumns);
  for (int lane = 0; lane < kTensorLanes; ++lane) {
    std::fill_n(&at(lane, allocation.first), allocation.columns, ~0U);
    if (!shadows_.empty())
      std::fill_n(&shadows_[lane / kGroupLanes * kTensorColumns + allocation.first], allocation.columns, Shadow());
  }
  allocations_.push_back(allocation);
}

bool TensorMemory::remove(int first, int columns) {
  return std::erase_if(allocations_,
                       [&](const Allocation& own) { return own.first == first && own.columns == columns; }) != 0;
}

void require_tcgen05(const Thread& thread, int blocks) {
  if (settings.arch < 1000 || settings.arch >= 1200) fault(thread, "tcgen05 needs sm_100, sm_103 or sm_110");
  if (blocks == 0) return;
  int& chosen = thread.grid->tensor_blocks;
  if (chosen != 0 && chosen != blocks) fault(thread, "a kernel must use one cta_group throughout");
  if (thread.grid->shape.cluster % blocks != 0) fault(thread, "cta_group::2 needs clusters of an even size");
  chosen = blocks;
}

TensorUse use_by_warp(const Thread& thread, UseKind kind) {
  TensorTransfers& own = kind == UseKind::load ? thread.warp->tensor.loads : thread.warp->tensor.stores;
  if (own.actor == 0) own.actor = thread.cluster->actors++;
  return {{thread.cluster->number, own.actor, own.waits + 1}, thread.site, static_cast<uint16_t>(thread.actor), kind};
}

}  // namespace tile2cu::emulator
