// Blackwell for data centres and for vehicles. It gets the instructions that Hopper has without a suffix.
#include "ir/target/generations.h"

namespace tile2cu::ir {

std::vector<Target> sm100_targets() {
  const Target portable = sm90_base(), specific = with_multicast(portable);
  constexpr Multiprocessor kLarge{64, 32, 64}, kSmall{48, 24, 24};
  return {
      named_target(portable, "sm_100", 227, kLarge),  named_target(specific, "sm_100f", 227, kLarge),
      named_target(specific, "sm_100a", 227, kLarge), named_target(portable, "sm_103", 227, kLarge),
      named_target(specific, "sm_103f", 227, kLarge), named_target(specific, "sm_103a", 227, kLarge),
      named_target(portable, "sm_110", 227, kSmall),  named_target(specific, "sm_110f", 227, kSmall),
      named_target(specific, "sm_110a", 227, kSmall),
  };
}

}  // namespace tile2cu::ir
