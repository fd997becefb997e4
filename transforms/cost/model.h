// The cycles that a scheduled kernel takes. Units work side by side, so the busiest sets the pace, unless the resident
// blocks are too few to fill each other's waits.
#pragma once

#include "transforms/cost/cycles.h"
#include "transforms/cost/occupancy.h"

namespace tile2cu::transforms {

/// Of one run of some code by one block.
struct Cost {
  Busy busy;
  Stalls stalls;
  /// Its cycles, if the block had the multiprocessor to itself.
  double alone = 0;

  void add(const Cost& other, double times = 1);
  /// The cycles of the multiprocessor that go by for each run, while it holds that many blocks.
  double cycles(int64_t blocks) const;
  /// Whether it mostly waits, and no unit sets its pace.
  bool is_latency_bound(int64_t blocks) const;
};

struct LoopEstimate {
  const Op* loop;
  /// Of one iteration, with the loops inside it.
  Cost cost;
  int64_t trips;
  bool are_trips_assumed;
  /// How often a block runs the body.
  double runs;
  /// Of its largest tile.
  int64_t elements;
  /// The registers that each thread lacks in it.
  int64_t spilled;
  /// It only starts the copies for a consumer's loop, whose cost includes them.
  bool is_producers = false;
};

/// What one operation asks for, in all its runs.
struct Charge {
  const Op* op;
  double runs;
  Busy busy;
};

struct Estimate {
  /// Of one block of the logical grid.
  Cost cost;
  int64_t elements = 1;
  /// What a thread would take, and the most of them that it lacks anywhere.
  int64_t registers = 0, spilled = 0;
  Occupancy occupancy;
  /// Outer loops come before those in them.
  std::vector<LoopEstimate> loops;
  std::vector<Charge> charges;

  double cycles() const { return cost.cycles(occupancy.blocks); }
  /// The loop that lacks the most registers; null if none does.
  const LoopEstimate* spilling_loop() const;
};

Estimate estimate(const Kernel& kernel);

/// The instructions of all threads.
double thread_instructions(const Cost& cost);

}  // namespace tile2cu::transforms
