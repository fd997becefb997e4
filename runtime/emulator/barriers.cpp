// Barriers of the block and the cluster, the proxy fence and the register pool.
#include <cstring>

#include "sync.h"

namespace tile2cu::emulator {
namespace {

void open_if_due(Barrier& barrier, int live_threads) {
  if (barrier.arrived == 0 || barrier.arrived < (barrier.expected == 0 ? live_threads : barrier.expected)) return;
  const ClockRef clock = barrier.arrivals.take();
  for (const auto& [thread, wait] : barrier.waiters) {
    thread->clock = clock;
    thread->warp->at_barrier = nullptr;
    wait->votes = barrier.votes;
    wait->is_open = true;
    if (wait->is_asleep) thread->wake();
  }
  barrier.waiters.clear();
  barrier.arrived = barrier.votes = 0;
  barrier.passed_warps = 0;
}

void wait_until_open(Thread& thread, Barrier::Wait& wait, const char* reason) {
  if (wait.is_open) return;
  wait.is_asleep = true;
  thread.suspend_until_woken(reason);
}

void arrive(Thread& thread, Barrier& barrier, int expected) {
  if (barrier.arrived > 0 && barrier.expected != expected) {
    const auto count = [&](int threads) { return threads == 0 ? thread.grid->block_threads : threads; };
    if (count(expected) != count(barrier.expected)) {
      fault(thread, format("a barrier is used for %d threads while others use it for %d", count(expected),
                           count(barrier.expected)));
    }
  }
  barrier.expected = expected;
  ++barrier.arrived;
  thread.release(barrier.arrivals);
}

// Returns the number of votes.
int wait_for_all(Thread& thread, Barrier& barrier, int live_threads, const char* reason) {
  Barrier::Wait wait;
  arrive(thread, barrier, 0);
  barrier.waiters.emplace_back(&thread, &wait);
  open_if_due(barrier, live_threads);
  wait_until_open(thread, wait, reason);
  return wait.votes;
}

// PTX leaves an aligned barrier undefined if the lanes of a warp come to different instructions.
void require_same_place(const Thread& lane, source_location place, const Thread& first, source_location first_place) {
  if (place.line() == first_place.line() && place.column() == first_place.column() &&
      std::strcmp(place.file_name(), first_place.file_name()) == 0)
    return;
  fault_at({address_of(lane.site)},
           "divergent barrier: the lanes of a warp must come to the same one, in " + describe(lane),
           {{{address_of(first.site)}, describe(first) + " waits here"}});
}

struct NamedArrival {
  int barrier;
  int threads;
  bool waits;
  source_location place;  // none if the barrier is not aligned
  Barrier::Wait wait;
};

// Named barriers count whole warps.
void arrive_as_warp(Warp& warp, uint32_t /*lanes*/) {
  const NamedArrival first = operands_of<NamedArrival>(warp.lanes[0]);
  Block& block = *warp.lanes->block;
  Barrier& barrier = block.barriers[first.barrier];
  // PTX leaves this undefined: the warp would be counted twice.
  const uint32_t own_bit = 1U << (&warp - block.warps.data());
  if ((barrier.passed_warps & own_bit) != 0) {
    fault_at({address_of(warp.lanes->site)},
             "a warp comes to a barrier again before that has opened, in " + describe(*warp.lanes));
  }
  if (!first.waits) {
    barrier.passed_warps |= own_bit;
    barrier.passed_at = warp.lanes->site;
  }
  for (int i = 0; i < kWarpSize; ++i) {
    Thread& lane = warp.lanes[i];
    auto& own = operands_of<NamedArrival>(lane);
    if (own.barrier != first.barrier || own.threads != first.threads || own.waits != first.waits) {
      fault(lane, "the lanes of a warp disagree about a named barrier");
    }
    require_same_place(lane, own.place, warp.lanes[0], first.place);
    arrive(lane, barrier, first.threads);
    if (own.waits) barrier.waiters.emplace_back(&lane, &own.wait);
  }
  open_if_due(barrier, block.live);
}

void use_named_barrier(Thread& thread, int number, int threads, bool waits, source_location place) {
  if (number < 0 || number >= 16) fault(thread, format("barriers are numbered from 0 to 15, not %d", number));
  if (threads <= 0 || threads % kWarpSize != 0) {
    fault(thread, format("a barrier counts whole warps, not %d threads", threads));
  }
  NamedArrival arrival{number, threads, waits, place, {}};
  meet_whole_warp(thread, arrive_as_warp, &arrival, "its warp at a named barrier");
  if (waits) wait_until_open(thread, arrival.wait, "other warps at a named barrier");
}

struct RegisterRequest {
  int count;
  bool grow;
};

void require_same_request(Warpgroup& warpgroup) {
  const auto& first = operands_of<RegisterRequest>(warpgroup.threads[0]);
  for (int i = 1; i < kWarpgroupSize; ++i) {
    const auto& own = operands_of<RegisterRequest>(warpgroup.threads[i]);
    if (own.count != first.count || own.grow != first.grow) {
      fault(warpgroup.threads[i], "the threads of a warpgroup ask for different numbers of registers");
    }
  }
}

}  // namespace

void stop_waiting_for(Thread& exited) {
  end_due_meetings(*exited.warp);
  open_if_due(exited.block->barriers[0], exited.block->live);
  open_if_due(exited.cluster->barrier, exited.cluster->live);
}

int sync_block(bool vote, source_location place) {
  const Call call;
  if (Warp& warp = *call.thread.warp; warp.at_barrier != nullptr) {
    require_same_place(call.thread, place, *warp.at_barrier, warp.barrier_place);
  } else {
    warp.at_barrier = &call.thread;
    warp.barrier_place = place;
  }
  Block& block = *call.thread.block;
  block.barriers[0].votes += vote ? 1 : 0;
  return wait_for_all(call.thread, block.barriers[0], block.live, "its block at a barrier");
}

// Unlike the card, it goes on waiting for threads that have exited, which breaks tx::sync_threads's rule.
void sync_diverged_block() {
  const Call call;
  use_named_barrier(call.thread, 0, call.thread.grid->block_threads, true, {});
}

void sync_threads(int barrier, int threads, source_location place) {
  const Call call;
  use_named_barrier(call.thread, barrier, threads, true, place);
}

void arrive_threads(int barrier, int threads, source_location place) {
  const Call call;
  use_named_barrier(call.thread, barrier, threads, false, place);
}

void sync_cluster() {
  const Call call;
  require_arch(call.thread, 900, "sync_cluster");
  Cluster& cluster = *call.thread.cluster;
  wait_for_all(call.thread, cluster.barrier, cluster.live, "its cluster at a barrier");
}

int cluster_rank() {
  const Call call;
  require_arch(call.thread, 900, "cluster_rank");
  return call.thread.block->rank;
}

int cluster_size() {
  const Call call;
  return static_cast<int>(call.thread.cluster->blocks.size());
}

void fence_async_proxy() {
  const Call call;
  Thread& thread = call.thread;
  require_arch(thread, 900, "fence_async_proxy");
  thread.proxy_fences.push_back(++thread.time);
  thread.clock_at_proxy_fence = thread.clock;
  fence_mbarrier_inits(thread);
}

// The count at entry is not known here, so a request for fewer registers than assumed changes nothing.
void set_registers(int count, bool grow) {
  const Call call;
  Thread& thread = call.thread;
  Block& block = *thread.block;
  Warpgroup& warpgroup = warpgroup_of(thread);
  RegisterRequest request{count, grow};
  meet_warpgroup(thread, require_same_request, &request, "its warpgroup at setmaxnreg");
  if (!grow && count > warpgroup.registers) {
    fault(thread, format("cannot shrink from %d registers to %d", warpgroup.registers, count));
  }
  if (grow && count < warpgroup.registers) return;
  while (count - warpgroup.registers > block.spare_registers) {
    block.register_waiters.push_back(&thread);
    thread.suspend_until_woken("registers that no other warpgroup has given up");
  }
  block.spare_registers -= count - warpgroup.registers;
  warpgroup.registers = count;
  for (Thread* waiter : std::exchange(block.register_waiters, {})) waiter->wake();
}

}  // namespace tile2cu::emulator
