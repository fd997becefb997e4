// Blackwell for data centres and for vehicles. Without a suffix it gets the instructions that Hopper has without one.
#include "ir/target/generations.h"

namespace tile2cu::ir {
namespace {

/// tcgen05.ld and tcgen05.st give each warp what it would hold for mma.sync.
MmaAtom tcgen05_atom(llvm::StringRef name, llvm::ArrayRef<Scalar> operands) {
  MmaAtom atom = m16n8_atom(name, operands);
  atom.instruction = "tcgen05";
  atom.wrapper = "tensor_mma";
  atom.m = 64;
  atom.n = 16;
  atom.widest_n = 256;
  atom.issuer = Issuer::Elected;
  atom.completion = Completion::Mbarrier;
  atom.path = OperandPath::Descriptor;
  atom.can_transpose = Element(operands.front()).bytes() < 4;
  atom.operand_fragments[1] = {};
  atom.rate = static_cast<int>(256 * atom.k);
  return atom;
}

/// Integers stay with mma.sync: only one chip multiplies them in tensor memory.
Target sm100f_base() {
  static const std::array kAtoms{
      tcgen05_atom("tcgen05.f16", {Scalar::F16}),
      tcgen05_atom("tcgen05.bf16", {Scalar::BF16}),
      tcgen05_atom("tcgen05.tf32", {Scalar::TF32}),
      tcgen05_atom("tcgen05.fp8", {Scalar::E4M3, Scalar::E5M2}),
  };
  static const auto kScaled =
      scaled_forms(kAtoms.back(), "scaled_tensor_mma", {"tcgen05.mxfp8", "tcgen05.mxfp4", "tcgen05.nvfp4"});
  Target target = with_multicast(sm90_base());
  prefer(target, kAtoms);
  for (const MmaAtom& atom : kScaled) target.scaled_atoms.push_back(&atom);
  target.reallocates_registers = target.has_own_instructions = target.is_unproven = true;
  return target;
}

}  // namespace

std::vector<Target> sm100_targets() {
  const Target portable = sm90_base(), specific = sm100f_base(), vehicle = with_multicast(portable);
  constexpr Multiprocessor kLarge{64, 32, 64}, kSmall{48, 24, 24};
  return {
      named_target(portable, "sm_100", 227, kLarge),  named_target(specific, "sm_100f", 227, kLarge),
      named_target(specific, "sm_100a", 227, kLarge), named_target(portable, "sm_103", 227, kLarge),
      named_target(specific, "sm_103f", 227, kLarge), named_target(specific, "sm_103a", 227, kLarge),
      named_target(portable, "sm_110", 227, kSmall),  named_target(vehicle, "sm_110f", 227, kSmall),
      named_target(vehicle, "sm_110a", 227, kSmall),
  };
}

}  // namespace tile2cu::ir
