// Loads that only pass through registers on their way to a buffer, and the copies that can replace them.
#pragma once

#include "transforms/support/assumptions.h"

namespace tile2cu::transforms {

struct StagedLoad {
  Op *load, *write;

  Value* shared() const { return write->operand(0); }
  Buffer& buffer() const { return buffer_of(shared()); }
  /// Whether it fills the whole buffer, along its rows.
  bool is_direct() const;
};

std::vector<StagedLoad> staged_loads(const Kernel& kernel);

bool suits_tma(const Kernel& kernel, const Attempt& attempt, const StagedLoad& staged, Assumptions& facts);
/// Whether a thread could work out where it lies with nothing but scalars of its own, ahead of the other threads.
bool suits_producer(const Kernel& kernel, const StagedLoad& staged);
/// The best copy that the computing threads can make of it, if there is one.
std::optional<OpKind> copy_by_threads(const Kernel& kernel, const StagedLoad& staged);

/// Replaces the write by a copy of that kind. Other uses of the loaded tile read the buffer.
Op* make_copy(Kernel& kernel, const StagedLoad& staged, OpKind kind, Assumptions& facts);

}  // namespace tile2cu::transforms
