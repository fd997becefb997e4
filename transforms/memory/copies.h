// Loads that only pass through registers on their way to a buffer, and the copies that can replace them.
#pragma once

#include "transforms/remarks.h"

namespace tile2cu::transforms {

struct StagedLoad {
  Op *load, *write;

  Value* shared() const { return write->operand(0); }
  Buffer& buffer() const { return buffer_of(shared()); }
  /// Whether it fills the whole buffer, along its rows.
  bool is_direct() const;
  /// A buffer that each side of a branch fills in its own way cannot be a queue's.
  bool fills_alone() const { return shared()->block() == load->block(); }
  /// Whether its floats become tf32 on the way, which of all copies only TMA does.
  bool rounds() const { return write->operand(1) != load->result(); }
};

std::vector<StagedLoad> staged_loads(const Kernel& kernel);

/// An operation that must stay ahead of `load`, which a producer would overtake; null if there is none.
Op* earlier_conflict(const Kernel& kernel, Op& load);
/// Empty if TMA can make the load; what that needs is then assumed.
std::optional<Obstacle> tma_obstacle(const Kernel& kernel, const Plan& plan, const StagedLoad& staged,
                                     Assumptions& facts);
inline bool suits_tma(const Kernel& kernel, const Plan& plan, const StagedLoad& staged, Assumptions& facts) {
  return !tma_obstacle(kernel, plan, staged, facts);
}
/// Empty if a thread could work out where it lies with nothing but scalars of its own, ahead of the other threads.
std::optional<Obstacle> producer_obstacle(const Kernel& kernel, const StagedLoad& staged);
inline bool suits_producer(const Kernel& kernel, const StagedLoad& staged) {
  return !producer_obstacle(kernel, staged);
}
/// Empty if cp.async can make the load. `narrow` is given back for one that moves too little at a time.
std::optional<Obstacle> async_copy_obstacle(const Kernel& kernel, const StagedLoad& staged,
                                            const Obstacle& narrow = {});
/// Why a load moves less than the 4 bytes at a time that cp.async needs.
Obstacle vector_obstacle(const Op& load, Assumptions& facts);
/// The best copy that the computing threads can make of it, if there is one.
std::optional<OpKind> copy_by_threads(const Kernel& kernel, const StagedLoad& staged);

/// Replaces the write by a copy of that kind. Other uses of the loaded tile read the buffer.
Op* make_copy(Kernel& kernel, const StagedLoad& staged, OpKind kind, Assumptions& facts);

}  // namespace tile2cu::transforms
