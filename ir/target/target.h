// What each GPU architecture offers.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <cstdint>

namespace tile2cu::ir {

/// What one multiprocessor holds at most.
struct Multiprocessor {
  int warps, blocks;
  /// The named barriers of all its blocks; 0 if they set no limit.
  int barriers;
};

struct Target {
  /// As in `--arch`, and as nvcc names it.
  llvm::StringRef name;
  /// As `__CUDA_ARCH__`.
  int arch;
  /// The most shared memory that a block can have.
  int64_t shared_bytes;
  Multiprocessor multiprocessor;
  bool has_tma, has_wgmma, has_fp8;

  /// Its code runs on this architecture alone.
  bool is_arch_specific() const { return name.ends_with("a"); }
  /// Its code runs on later architectures of the same major version alone.
  bool is_family_specific() const { return name.ends_with("f"); }
  bool is_portable() const { return !is_arch_specific() && !is_family_specific(); }
  /// Whether its code, as a cubin or as PTX, runs on a GPU of this compute capability.
  bool runs_on(int device_arch) const;
  /// The shared memory of a block on the smallest of those GPUs.
  int64_t least_shared_bytes() const;
  /// Whether TMA can load one tile for several blocks. sm_120 does that in software, also for portable PTX.
  bool has_multicast() const { return has_tma && arch < 1200 && !is_portable(); }
};

/// Oldest first.
llvm::ArrayRef<Target> targets();
/// Null if there is none of that name.
const Target* find_target(llvm::StringRef name);
/// The one that suits a GPU, whose compute capability is given as in `__CUDA_ARCH__`; null if it is too old.
const Target* target_for_device(int arch);

}  // namespace tile2cu::ir
