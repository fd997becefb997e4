#pragma once

#include <functional>
#include <vector>

#include "clock.h"
#include "tma.h"

namespace tile2cu::emulator {

struct Grid;
struct Thread;

// What signals mbarriers some time after its instruction, other than a copy.
class LateWork {
 public:
  LateWork() = default;
  LateWork(const LateWork&) = delete;
  LateWork& operator=(const LateWork&) = delete;
  virtual ~LateWork() = default;

  // Takes one step towards its next signal.
  virtual void advance() = 0;
};

struct MbarrierState {
  struct Signal {
    LateWork* source;
    Site site;
  };

  int arrivals = 0;
  int pending = 0;
  int64_t pending_bytes = 0;
  int parity = 0;  // of the present phase
  Stamp phase;     // the end of the present phase
  Arrivals arrived;
  Announcement ended;
  std::vector<Thread*> waiters;
  std::vector<BoxCopy> loads;  // in flight
  // Each completes one thread's cp.async, and keeps the phase open until it is called.
  std::vector<std::function<void()>> copies;
  std::vector<Signal> late;  // still to come

  Site initialised_at = 0;
  Site last_wait = 0;
  Stamp init_fence;  // the first fence of the thread that initialised it; kNever until then

  // Completes the oldest load.
  void deliver(Grid& grid);
  void deliver_copies();
  // The oldest signal of `source`: an arrival that passes `known` on, or bytes.
  void arrive_late(const LateWork& source, const ClockRef& known);
  void deliver_late(const LateWork& source, int64_t bytes);
  void end_phase_if_due();
};

// The barrier at `address`, in any block of the thread's cluster; counts as an access to it.
MbarrierState& use_mbarrier(Thread& thread, void* address);

// For users that an ordinary barrier does not order after the initialisation: TMA, and other blocks.
void require_init_fence(Thread& thread, const MbarrierState& barrier, const char* user);

// Marks the barriers that the thread has initialised as fenced.
void fence_mbarrier_inits(Thread& thread);

// Completes loads and late work that threads wait for. False if there were none.
bool deliver_awaited_loads(Grid& grid);

}  // namespace tile2cu::emulator
