// The barrier of a whole grid.
#include "sync.h"

namespace tile2cu::emulator {
namespace {

[[noreturn]] void report_absence(const GridBarrier& barrier) {
  fault_at(barrier.first_place, "not all blocks reach this grid barrier: " + describe(*barrier.waiters.front()) +
                                    " waits here, but " + barrier.first_exited + " has ended");
}

}  // namespace

void leave_grid(const Thread& exited) {
  GridBarrier& barrier = exited.grid->barrier;
  if (barrier.first_exited.empty()) barrier.first_exited = describe(exited);
  if (!barrier.waiters.empty()) report_absence(barrier);
}

void sync_grid() {
  const Call call;
  Thread& thread = call.thread;
  Grid& grid = *thread.grid;
  GridBarrier& barrier = grid.barrier;
  if (barrier.waiters.empty()) barrier.first_place = trace_here();
  barrier.waiters.push_back(&thread);
  if (!barrier.first_exited.empty()) report_absence(barrier);
  thread.release(barrier.arrivals[thread.cluster->number]);
  const dim3 blocks = grid.shape.grid;
  if (barrier.waiters.size() < uint64_t{blocks.x} * blocks.y * blocks.z * grid.block_threads)
    return thread.suspend_until_woken("the other blocks at a grid barrier");

  ClockRef clock;
  for (auto& [cluster, arrivals] : barrier.arrivals) clock = Clock::join(clock, arrivals.take());
  for (Thread* waiter : std::exchange(barrier.waiters, {})) {
    waiter->clock = clock;
    if (waiter != &thread) waiter->wake();
  }
  grid.note_progress();
}

}  // namespace tile2cu::emulator
