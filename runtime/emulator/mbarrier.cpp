#include "mbarrier.h"

#include <algorithm>

#include "access.h"

namespace tile2cu::emulator {
namespace {

constexpr int kCountLimit = 1 << 20;

void wait_for_phase(Thread& thread, MbarrierState& state, int parity) {
  while (state.parity == parity) {
    state.waiters.push_back(&thread);
    thread.awaited = &state;
    thread.suspend_until_woken("an mbarrier");
    thread.awaited = nullptr;
  }
}

void acquire_phase(Thread& thread, MbarrierState& state, int parity) {
  state.last_wait = thread.site;
  wait_for_phase(thread, state, parity);
  state.ended.acquire(thread.clock);
}

void count_arrival(Thread& thread, MbarrierState& state, int expected_bytes) {
  if (expected_bytes < 0 || state.pending_bytes + expected_bytes >= kCountLimit) {
    fault(thread, format("an mbarrier cannot expect %d more bytes", expected_bytes));
  }
  if (state.pending == 0)
    fault(thread, format("more than the %d arrivals that this mbarrier counts in a phase", state.arrivals));
  state.pending_bytes += expected_bytes;
  --state.pending;
  thread.release(state.arrived);
  state.end_phase_if_due();
}

}  // namespace

void MbarrierState::end_phase_if_due() {
  if (pending != 0 || pending_bytes != 0 || !copies.empty()) return;
  if (settings.checks()) {
    arrived.add(phase);
    ended.reset(arrived.take());
  }
  ++phase.time;
  parity ^= 1;
  pending = arrivals;
  for (Thread* waiter : waiters) waiter->wake();
  waiters.clear();
}

void MbarrierState::deliver(Grid& grid) {
  const BoxCopy copy = loads.front();
  loads.erase(loads.begin());
  copy.load();
  grid.completions[copy.operation] = phase;
  pending_bytes -= static_cast<int64_t>(copy.bytes());
  end_phase_if_due();
}

void MbarrierState::deliver_copies() {
  for (const auto& complete : std::exchange(copies, {})) complete();
  end_phase_if_due();
}

void MbarrierState::arrive_late(const LateWork& source, const ClockRef& known) {
  if (pending == 0) {
    fault_at({address_of(late.front().site)},
             format("more than the %d arrivals that this mbarrier counts in a phase", arrivals));
  }
  --pending;
  if (settings.checks()) arrived.add(known);
  deliver_late(source, 0);
}

void MbarrierState::deliver_late(const LateWork& source, int64_t bytes) {
  late.erase(std::find_if(late.begin(), late.end(), [&](const Signal& signal) { return signal.source == &source; }));
  pending_bytes -= bytes;
  end_phase_if_due();
}

bool deliver_awaited_loads(Grid& grid) {
  bool delivered = false;
  for (const auto& cluster : grid.clusters) {
    for (const auto& block : cluster->blocks) {
      for (auto& [address, barrier] : block->mbarriers) {
        for (; !barrier.waiters.empty() && !barrier.loads.empty(); delivered = true) barrier.deliver(grid);
        for (; !barrier.waiters.empty() && !barrier.late.empty(); delivered = true)
          barrier.late.front().source->advance();
        if (barrier.waiters.empty() || barrier.copies.empty()) continue;
        barrier.deliver_copies();
        delivered = true;
      }
    }
  }
  return delivered;
}

MbarrierState& use_mbarrier(Thread& thread, void* address) {
  if (!SharedWindow::is_shared(address)) fault(thread, "an mbarrier must be in shared memory");
  check_access(thread, address, sizeof(uint64_t), AccessKind::atomic_read, sizeof(uint64_t));
  auto& barriers = SharedWindow::owner_of(address)->mbarriers;
  const auto found = barriers.find(SharedWindow::offset_of(address));
  if (found == barriers.end()) fault(thread, "use of an mbarrier that may not have been initialised");
  return found->second;
}

void require_init_fence(Thread& thread, const MbarrierState& barrier, const char* user) {
  if (!settings.checks() || thread.knows(barrier.init_fence)) return;
  fault(thread, format("missing fence_barrier_init between an mbarrier's initialisation and its use by %s", user),
        {{{address_of(barrier.initialised_at)}, "it is initialised here"}});
}

void fence_mbarrier_inits(Thread& thread) {
  for (MbarrierState* barrier : thread.unfenced_barriers) barrier->init_fence = thread.now();
  thread.unfenced_barriers.clear();
}

void mbarrier_init(void* barrier, int arrivals) {
  const Call call;
  Thread& thread = call.thread;
  require_own_shared(thread, barrier, sizeof(uint64_t), "mbarrier");
  check_access(thread, barrier, sizeof(uint64_t), AccessKind::write, sizeof(uint64_t));
  if (arrivals < 1 || arrivals >= kCountLimit) fault(thread, format("an mbarrier cannot count %d arrivals", arrivals));
  const auto [entry, is_new] = thread.block->mbarriers.try_emplace(SharedWindow::offset_of(barrier));
  MbarrierState& state = entry->second;
  if (!state.waiters.empty() || !state.loads.empty() || !state.late.empty())
    fault(thread, "an mbarrier is initialised while it is in use");
  const Stamp phase = is_new ? Stamp{thread.cluster->number, thread.cluster->actors++, 1} : state.phase;
  state = {};
  state.arrivals = state.pending = arrivals;
  state.phase = phase;
  state.initialised_at = thread.site;
  state.init_fence.time = kNever;
  thread.unfenced_barriers.push_back(&state);
}

void mbarrier_arrive(void* barrier, int expected_bytes) {
  const Call call;
  MbarrierState& state = use_mbarrier(call.thread, barrier);
  if (SharedWindow::owner_of(barrier) != call.thread.block) require_init_fence(call.thread, state, "another block");
  count_arrival(call.thread, state, expected_bytes);
}

void mbarrier_wait(void* barrier, int parity) {
  const Call call;
  if (parity != 0 && parity != 1) fault(call.thread, format("an mbarrier's parity is 0 or 1, not %d", parity));
  acquire_phase(call.thread, use_mbarrier(call.thread, barrier), parity);
}

void mbarrier_arrive_and_wait(void* barrier) {
  const Call call;
  MbarrierState& state = use_mbarrier(call.thread, barrier);
  const int parity = state.parity;
  count_arrival(call.thread, state, 0);
  acquire_phase(call.thread, state, parity);
}

// The push that filled the stage was the last to wait for it.
void await_reader(void* barrier, int parity) {
  const Call call;
  Thread& thread = call.thread;
  MbarrierState& state = thread.block->mbarriers.at(SharedWindow::offset_of(barrier));
  thread.unread_push = state.last_wait;
  wait_for_phase(thread, state, parity);
  thread.unread_push = 0;
}

void fence_barrier_init() {
  const Call call;
  require_arch(call.thread, 900, "fence_barrier_init");
  ++call.thread.time;
  fence_mbarrier_inits(call.thread);
}

}  // namespace tile2cu::emulator
