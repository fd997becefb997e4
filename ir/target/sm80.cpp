// Ampere and Ada: mma.sync, ldmatrix and cp.async.
#include "ir/target/generations.h"

namespace tile2cu::ir {

Layout m16n8_fragment() {
  return Layout({{{Owner::Lane, 8, 4}, {Owner::Register, 2, 2}}, {{Owner::Register, 2, 1}, {Owner::Lane, 4, 1}}});
}

MmaAtom m16n8_atom(llvm::StringRef name, llvm::ArrayRef<Scalar> operands) {
  // Each word holds neighbours along k.
  const int word = 32 / Element(operands.front()).bits();
  const Layout::Digits along_k{{Owner::Register, word, 1}, {Owner::Lane, 4, 1}, {Owner::Register, 2, 4}};
  return {
      .name = name,
      .instruction = "mma.sync",
      .wrapper = "mma_sync",
      .operands = llvm::SmallVector<Scalar, 2>(operands),
      .m = 16,
      .n = 8,
      .k = 8 * word,
      .issuer = Issuer::Warp,
      .path = OperandPath::Matrices,
      .can_transpose = word == 2,
      .operand_fragments = {Layout({m16n8_fragment().digits(0), along_k}), Layout({along_k, {{Owner::Lane, 8, 4}}})},
      .accumulator_fragment = m16n8_fragment(),
      .rate = 680 * word};
}

Target sm80_base() {
  static const std::array kAtoms{
      m16n8_atom("mma.sync.f16", {Scalar::F16}),
      m16n8_atom("mma.sync.bf16", {Scalar::BF16}),
      m16n8_atom("mma.sync.tf32", {Scalar::TF32}),
      m16n8_atom("mma.sync.i8", {Scalar::I8, Scalar::U8}),
      MmaAtom{.name = "mma.sync.m8n8k4.f64",
              .instruction = "mma.sync",
              .wrapper = "mma_m8n8k4",
              .operands = {Scalar::F64},
              .m = 8,
              .n = 8,
              .k = 4,
              .issuer = Issuer::Warp,
              .operand_fragments = {Layout({{{Owner::Lane, 8, 4}}, {{Owner::Lane, 4, 1}}}),
                                    Layout({{{Owner::Lane, 4, 1}}, {{Owner::Lane, 8, 4}}})},
              .accumulator_fragment = Layout({{{Owner::Lane, 8, 4}}, {{Owner::Register, 2, 1}, {Owner::Lane, 4, 1}}}),
              .rate = 64},
  };
  static const MmaAtom kDot{.name = "dp4a",
                            .instruction = "ordinary arithmetic",
                            .wrapper = "dp4a",
                            .operands = {Scalar::I8, Scalar::U8},
                            .k = 4,
                            .rate = 256};
  Target target;
  target.mma_atoms = {&kDot, &fma_atom()};
  prefer(target, kAtoms);
  target.copy_atoms = {
      {.name = "cp.async",
       .from = MemorySpace::Global,
       .to = MemorySpace::Shared,
       .completion = Completion::Group,
       .least_bytes = 4},
      {.name = "ldmatrix",
       .from = MemorySpace::Shared,
       .to = MemorySpace::Registers,
       .issuer = Issuer::Warp,
       .fragment = m16n8_fragment(),
       .element_bits = 16},
  };
  return target;
}

Target sm89_base() {
  static const MmaAtom kFp8 = m16n8_atom("mma.sync.fp8", {Scalar::E4M3, Scalar::E5M2});
  Target target = sm80_base();
  prefer(target, kFp8);
  return target;
}

std::vector<Target> sm80_targets() {
  return {
      named_target(sm80_base(), "sm_80", 163, {64, 32, 0}), named_target(sm80_base(), "sm_86", 99, {48, 16, 0}),
      named_target(sm80_base(), "sm_87", 163, {48, 16, 0}), named_target(sm80_base(), "sm_88", 99, {48, 16, 0}),
      named_target(sm89_base(), "sm_89", 99, {48, 24, 0}),
  };
}

}  // namespace tile2cu::ir
