#include "ir/target.h"

#include <array>

namespace tile2cu::ir {

llvm::ArrayRef<Target> targets() {
  constexpr int64_t kKiB = 1024;
  static constexpr auto kTargets = std::to_array<Target>({
      {"sm_80", 800, 163 * kKiB, false, false, false},
      {"sm_86", 860, 99 * kKiB, false, false, false},
      {"sm_89", 890, 99 * kKiB, false, false, true},
      {"sm_90a", 900, 227 * kKiB, true, true, true},
      {"sm_100", 1000, 227 * kKiB, true, false, true},
      {"sm_120", 1200, 99 * kKiB, true, false, true},
  });
  return kTargets;
}

const Target* find_target(llvm::StringRef name) {
  for (const Target& target : targets()) {
    if (target.name == name) return &target;
  }
  return nullptr;
}

}  // namespace tile2cu::ir
