// The instructions that multiply matrices. Passes ask an atom for its properties, and never for its name.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <array>

#include "ir/target/atoms.h"

namespace tile2cu::ir {

/// Tensor cores add this many products of 8-bit floats with an error that is still small.
constexpr int64_t kPartialSumTerms = 128;

/// How an operand gets from its buffer to the instruction.
enum class OperandPath : uint8_t {
  /// Each thread loads its own elements.
  Loads,
  /// ldmatrix fills words of 32 bits.
  Matrices,
  /// The instruction reads shared memory itself. Only its first operand may be in registers instead.
  Descriptor,
};

/// One instruction, which adds the product of m x k and k x n elements to m x n sums.
struct MmaAtom {
  /// Unique; for the text of the IR.
  llvm::StringRef name;
  /// As reports call it, and the function of the runtime that issues it.
  llvm::StringRef instruction, wrapper;
  /// Each operand has one of these types. Empty for any.
  llvm::SmallVector<Scalar, 2> operands;
  int64_t m = 1, n = 1, k = 1;
  /// It also comes in each multiple of n up to this.
  int64_t widest_n = n;
  Issuer issuer = Issuer::Thread;
  Completion completion = Completion::AtOnce;
  OperandPath path = OperandPath::Loads;
  /// It can take an operand whose buffer has k along its columns or along its rows, and not only the first.
  bool can_transpose = true;
  /// The fragments of both operands, as m x k and k x n, and that of the sums. A thread's own atom has none.
  std::array<Layout, 2> operand_fragments;
  Layout accumulator_fragment;
  /// The multiply-adds in each cycle of one multiprocessor of an H100.
  int rate = 0;
  /// Unless 0, each run of this many elements along k has a scale of that type. Two e2m1 then share a byte, and k
  /// counts bytes.
  int64_t block = 0;
  Scalar scale = Scalar::E8M0;

  bool takes(Element a, Element b) const;
  bool uses_tensor_cores() const { return issuer != Issuer::Thread; }
  bool is_asynchronous() const { return completion != Completion::AtOnce; }
  bool reads_descriptors() const { return path == OperandPath::Descriptor; }
  /// Those of each row in one instruction.
  int64_t scales() const { return block ? k * (operands.front() == Scalar::E2M1 ? 2 : 1) / block : 0; }
  bool sums_in_tensor_memory() const { return completion == Completion::Mbarrier; }
  /// The warps that share its sums; each has `warp_rows()` of its rows.
  int warps() const { return issuer >= Issuer::Warpgroup ? kWarpgroupSize / kWarpSize : 1; }
  int64_t warp_rows() const { return m / warps(); }
  /// In tensor memory one instruction takes twice m, at the same cost, where the product and its warps divide that way.
  int64_t instruction_rows(int64_t rows, int64_t row_warps) const;

  /// The sums of a whole product. Warps interleave their rows, and take adjacent ranges of columns.
  Layout accumulator_layout(llvm::ArrayRef<int64_t> shape, int64_t row_warps, int64_t column_warps) const;
  /// Its first operand, held in registers by warps that have whole rows.
  Layout first_operand_layout(llvm::ArrayRef<int64_t> shape, int64_t row_warps) const;
};

/// Ordinary arithmetic, which takes any types and shapes on every target.
const MmaAtom& fma_atom();

/// The layout of the words that hold `count` neighbours along the last axis each, and the way back.
Layout packed_layout(const Layout& elements, int64_t count);
Layout unpacked_layout(const Layout& words, int64_t count);

}  // namespace tile2cu::ir
