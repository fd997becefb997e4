// Each generation of GPUs has a file with the instructions that it brought, and with its targets.
#pragma once

#include "ir/target/target.h"

namespace tile2cu::ir {

/// Each of these has all instructions of the one before. It lacks a name and the sizes of its memories.
Target sm80_base();
Target sm89_base();
Target sm90_base();
/// Not for portable targets: their PTX may run on sm_120, which does multicast in software.
Target with_multicast(Target base);

std::vector<Target> sm80_targets();
std::vector<Target> sm90_targets();
std::vector<Target> sm100_targets();
std::vector<Target> sm120_targets();

/// `base` under a name such as "sm_90a".
Target named_target(Target base, llvm::StringRef name, int64_t shared_kib, Multiprocessor multiprocessor);
/// `atoms` go ahead of those that the target has.
void prefer(Target& target, llvm::ArrayRef<MmaAtom> atoms);

/// The forms of an atom for 8-bit floats that scale blocks: mxfp8, mxfp4 and nvfp4.
std::array<MmaAtom, 3> scaled_forms(const MmaAtom& fp8, llvm::StringRef wrapper,
                                    const std::array<llvm::StringRef, 3>& names);

/// 16 x 8 sums: a lane has two neighbours in row `lane / 4`, and two more 8 rows below.
Layout m16n8_fragment();
/// mma.sync for 16 x 8 sums and 32 bytes of k.
MmaAtom m16n8_atom(llvm::StringRef name, llvm::ArrayRef<Scalar> operands);

}  // namespace tile2cu::ir
