// What can be done early: by a producer warp, or in an earlier iteration of a loop.
#pragma once

#include "ir/kernel.h"
#include "transforms/remarks.h"

namespace tile2cu::transforms {

/// One thread computes scalars, and a warpgroup also tiles, element by element. Both read only memory that the kernel
/// does not change.
enum class Producer : uint8_t { Thread, Warpgroup };

/// What a producer needs to make some loads.
struct ProducerNeeds {
  /// The other scalars, which the consumers have to hand it. None lies in an innermost loop of loads.
  Values forwarded;
  std::optional<Obstacle> obstacle;
};

/// Whether one thread can compute it from its operands.
bool producer_computes(const Kernel& kernel, const Value& value);
ProducerNeeds producer_needs(const Kernel& kernel, llvm::ArrayRef<Op*> loads, Producer producer);

/// What it takes to make some loads of a loop for a later iteration than the present one.
struct Lookahead {
  /// The arguments of the loop's body that they need. Those that it carries must be computed ahead too.
  Values arguments;
  /// Conditions of going on that are not known ahead. They are taken to hold, so some loads may be in vain.
  Values speculated;
  /// The other loads that they need.
  std::vector<Op*> loads;
  std::optional<Obstacle> obstacle;
};

Lookahead lookahead_for(const Kernel& kernel, const Op& loop, llvm::ArrayRef<Op*> loads);

}  // namespace tile2cu::transforms
