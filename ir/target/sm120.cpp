// Blackwell for desktops. It gets the instructions that Hopper has without a suffix.
#include "ir/target/generations.h"

namespace tile2cu::ir {

std::vector<Target> sm120_targets() {
  std::vector<Target> all;
  for (const char* name : {"sm_120", "sm_120f", "sm_120a", "sm_121", "sm_121f", "sm_121a"})
    all.push_back(named_target(sm90_base(), name, 99, {48, 24, 24}));
  return all;
}

}  // namespace tile2cu::ir
