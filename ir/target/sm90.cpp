// Hopper: TMA, stmatrix and clusters, and for sm_90a alone wgmma.
#include "ir/target/generations.h"

namespace tile2cu::ir {
namespace {

/// Each of its four warps holds what it would for mma.sync.
MmaAtom wgmma_atom(llvm::StringRef name, llvm::ArrayRef<Scalar> operands, int64_t n = 8) {
  MmaAtom atom = m16n8_atom(name, operands);
  atom.instruction = atom.wrapper = "wgmma";
  atom.m = 64;
  atom.n = n;
  atom.widest_n = 256;
  atom.issuer = Issuer::Warpgroup;
  atom.completion = Completion::Group;
  atom.path = OperandPath::Descriptor;
  atom.operand_fragments[1] = {};
  atom.rate = static_cast<int>(128 * atom.k);
  return atom;
}

Target sm90a_base() {
  static const std::array kAtoms{
      wgmma_atom("wgmma.f16", {Scalar::F16}),
      wgmma_atom("wgmma.bf16", {Scalar::BF16}),
      wgmma_atom("wgmma.tf32", {Scalar::TF32}),
      wgmma_atom("wgmma.fp8", {Scalar::E4M3, Scalar::E5M2}),
      wgmma_atom("wgmma.i8", {Scalar::I8, Scalar::U8}, 16),
  };
  Target target = with_multicast(sm90_base());
  prefer(target, kAtoms);
  target.reallocates_registers = target.has_own_instructions = true;
  return target;
}

}  // namespace

Target sm90_base() {
  // Any order of k gives the product. In this one, lanes do not meet in the banks of a 64-byte swizzle, either way
  // round.
  const Layout::Digits along_k{{Owner::Lane, 2, 1}, {Owner::Register, 2, 2}, {Owner::Lane, 2, 2}};
  static const MmaAtom kDouble{.name = "mma.sync.m16n8k8.f64",
                               .instruction = "mma.sync",
                               .wrapper = "mma_m16n8k8",
                               .operands = {Scalar::F64},
                               .m = 16,
                               .n = 8,
                               .k = 8,
                               .issuer = Issuer::Warp,
                               .operand_fragments = {Layout({{{Owner::Lane, 8, 4}, {Owner::Register, 2, 1}}, along_k}),
                                                     Layout({along_k, {{Owner::Lane, 8, 4}}})},
                               .accumulator_fragment = m16n8_fragment(),
                               .rate = 128};
  Target target = sm89_base();
  prefer(target, kDouble);
  target.has_clusters = target.has_dependent_launch = target.has_integer_pairs = true;
  target.copy_atoms.append({
      {.name = "TMA load",
       .from = MemorySpace::Global,
       .to = MemorySpace::Shared,
       .completion = Completion::Mbarrier,
       .moves_boxes = true},
      {.name = "TMA store",
       .from = MemorySpace::Shared,
       .to = MemorySpace::Global,
       .completion = Completion::Group,
       .moves_boxes = true},
      {.name = "vector atomic", .from = MemorySpace::Registers, .to = MemorySpace::Global, .least_bytes = 4},
      {.name = "stmatrix",
       .from = MemorySpace::Registers,
       .to = MemorySpace::Shared,
       .issuer = Issuer::Warp,
       .fragment = m16n8_fragment(),
       .element_bits = 16},
  });
  return target;
}

Target with_multicast(Target base) {
  for (CopyAtom& atom : base.copy_atoms) atom.can_multicast = atom.moves_boxes && atom.to == MemorySpace::Shared;
  return base;
}

std::vector<Target> sm90_targets() {
  return {named_target(sm90_base(), "sm_90", 227, {64, 32, 64}),
          named_target(sm90a_base(), "sm_90a", 227, {64, 32, 64})};
}

}  // namespace tile2cu::ir
