// What each GPU architecture offers: its limits, and a table of instructions.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <vector>

#include "ir/target/copy_atoms.h"
#include "ir/target/mma_atoms.h"

namespace tile2cu::ir {

/// What one multiprocessor holds at most.
struct Multiprocessor {
  int warps, blocks;
  /// The named barriers of all its blocks; 0 if they set no limit.
  int barriers;
};

/// What a block and its threads can have. These have not changed since sm_80.
struct Limits {
  /// Of a multiprocessor. Each of its schedulers has an equal part, which it hands out in units to each thread.
  int registers = 65536, schedulers = 4, register_unit = 8;
  int thread_registers = 255;
  int block_warps = 32, named_barriers = 16;
};

struct Target {
  /// As in `--arch`, and as nvcc names it.
  llvm::StringRef name;
  /// As `__CUDA_ARCH__`.
  int arch = 0;
  /// The most shared memory that a block can have.
  int64_t shared_bytes = 0;
  Multiprocessor multiprocessor{};
  Limits limits;
  /// For each type the fastest comes first. The last takes everything.
  std::vector<const MmaAtom*> mma_atoms;
  std::vector<const MmaAtom*> scaled_atoms;
  llvm::SmallVector<CopyAtom, 0> copy_atoms;
  bool has_clusters = false, has_dependent_launch = false;
  /// The minimum, maximum or sum of two pairs of 16-bit integers is one instruction.
  bool has_integer_pairs = false;
  /// Warpgroups can give registers to one another.
  bool reallocates_registers = false;
  /// Its table has instructions that only its suffix allows.
  bool has_own_instructions = false;
  /// No card has run those, so only a user chooses it.
  bool is_unproven = false;

  /// Its code runs on this architecture alone.
  bool is_arch_specific() const { return name.ends_with("a"); }
  /// Its code runs on later architectures of the same major version alone.
  bool is_family_specific() const { return name.ends_with("f"); }
  bool is_portable() const { return !is_arch_specific() && !is_family_specific(); }
  /// Whether its code, as a cubin or as PTX, runs on a GPU of this compute capability.
  bool runs_on(int device_arch) const;
  /// The shared memory of a block on the smallest of those GPUs.
  int64_t least_shared_bytes() const;

  /// Whether tensor cores take operands of that type.
  bool multiplies(Element element) const;
  /// Whether `layout` is that of some atom's sums, with their columns along `column_axis`.
  bool is_accumulator_layout(const Layout& layout, int column_axis) const;
  /// Null if there is none.
  const CopyAtom* copy_atom(MemorySpace from, MemorySpace to, Completion completion = Completion::AtOnce) const;
  bool has_tma() const { return copy_atom(MemorySpace::Global, MemorySpace::Shared, Completion::Mbarrier); }
  /// Whether one load can serve several blocks.
  bool has_multicast() const;
};

/// Oldest first.
llvm::ArrayRef<Target> targets();
/// Null if there is none of that name.
const Target* find_target(llvm::StringRef name);
/// Null if no target has one of that name.
const MmaAtom* find_mma_atom(llvm::StringRef name);
/// The one that suits a GPU, whose compute capability is given as in `__CUDA_ARCH__`; null if it is too old.
const Target* target_for_device(int arch);

}  // namespace tile2cu::ir
