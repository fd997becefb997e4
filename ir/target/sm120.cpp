// Blackwell for desktops. Without a suffix it gets the instructions that Hopper has without one.
#include "ir/target/generations.h"

namespace tile2cu::ir {

std::vector<Target> sm120_targets() {
  const Target portable = sm90_base();
  Target specific = portable;
  static const auto kScaled = scaled_forms(m16n8_atom("", {Scalar::E4M3, Scalar::E5M2}), "scaled_mma_sync",
                                           {"mma.sync.mxfp8", "mma.sync.mxfp4", "mma.sync.nvfp4"});
  for (const MmaAtom& atom : kScaled) specific.scaled_atoms.push_back(&atom);
  specific.reallocates_registers = specific.has_own_instructions = specific.is_unproven = true;
  std::vector<Target> all;
  for (const llvm::StringRef name : {"sm_120", "sm_120f", "sm_120a", "sm_121", "sm_121f", "sm_121a"})
    all.push_back(named_target(name.back() > '9' ? specific : portable, name, 99, {48, 24, 24}));
  return all;
}

}  // namespace tile2cu::ir
