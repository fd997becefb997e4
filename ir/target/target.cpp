#include "ir/target/target.h"

#include <algorithm>
#include <array>

namespace tile2cu::ir {
namespace {

constexpr Target make_target(llvm::StringLiteral name, int arch, int64_t shared_kib, Multiprocessor multiprocessor,
                             bool has_wgmma = false) {
  return {name, arch, shared_kib * 1024, multiprocessor, arch >= 900, has_wgmma, arch >= 890};
}

constexpr auto kTargets = std::to_array<Target>({
    make_target("sm_80", 800, 163, {64, 32, 0}),
    make_target("sm_86", 860, 99, {48, 16, 0}),
    make_target("sm_87", 870, 163, {48, 16, 0}),
    make_target("sm_88", 880, 99, {48, 16, 0}),
    make_target("sm_89", 890, 99, {48, 24, 0}),
    make_target("sm_90", 900, 227, {64, 32, 64}),
    make_target("sm_90a", 900, 227, {64, 32, 64}, /*has_wgmma=*/true),
    make_target("sm_100", 1000, 227, {64, 32, 64}),
    make_target("sm_100f", 1000, 227, {64, 32, 64}),
    make_target("sm_100a", 1000, 227, {64, 32, 64}),
    make_target("sm_103", 1030, 227, {64, 32, 64}),
    make_target("sm_103f", 1030, 227, {64, 32, 64}),
    make_target("sm_103a", 1030, 227, {64, 32, 64}),
    make_target("sm_110", 1100, 227, {48, 24, 24}),
    make_target("sm_110f", 1100, 227, {48, 24, 24}),
    make_target("sm_110a", 1100, 227, {48, 24, 24}),
    make_target("sm_120", 1200, 99, {48, 24, 24}),
    make_target("sm_120f", 1200, 99, {48, 24, 24}),
    make_target("sm_120a", 1200, 99, {48, 24, 24}),
    make_target("sm_121", 1210, 99, {48, 24, 24}),
    make_target("sm_121f", 1210, 99, {48, 24, 24}),
    make_target("sm_121a", 1210, 99, {48, 24, 24}),
});

}  // namespace

bool Target::runs_on(int device_arch) const {
  if (is_arch_specific()) return device_arch == arch;
  return device_arch >= arch && (!is_family_specific() || device_arch / 100 == arch / 100);
}

int64_t Target::least_shared_bytes() const {
  int64_t least = shared_bytes;
  for (const Target& device : kTargets) {
    if (runs_on(device.arch)) least = std::min(least, device.shared_bytes);
  }
  return least;
}

llvm::ArrayRef<Target> targets() { return kTargets; }

const Target* find_target(llvm::StringRef name) {
  for (const Target& target : targets()) {
    if (target.name == name) return &target;
  }
  return nullptr;
}

const Target* target_for_device(int arch) {
  const Target* best = nullptr;
  for (const Target& target : targets()) {
    // Of the specific features, generated code uses only Hopper's.
    if ((target.is_portable() || target.has_wgmma) && target.runs_on(arch)) best = &target;
  }
  return best;
}

}  // namespace tile2cu::ir
