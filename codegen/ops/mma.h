// The emitters of matrix products, one for each kind of issuer, and what they share.
#pragma once

#include "codegen/frame.h"

namespace tile2cu::codegen {

void write_thread_mma(Frame& frame, const Op& op);
void write_warp_mma(Frame& frame, const Op& op);
void write_warpgroup_mma(Frame& frame, const Op& op);
void write_elected_mma(Frame& frame, const Op& op);
void write_product_wait(Frame& frame, const Op& op);

/// Of a product with scales, as template arguments of its wrapper.
std::string scaled_types(const Op& op);

/// An operand whose elements each thread loads for itself. Of a swizzled one, the thread's own place is named once:
/// nvcc would otherwise keep an address in a register for each load.
class OperandPart {
 public:
  /// `first` are the coordinates of the thread's first element. Addresses lie `member` elements before their own.
  OperandPart(Frame& frame, const Value* operand, const Coordinates& first, int64_t member = 0);
  Expr address(const Coordinates& at) const { return place(at).call("at"); }
  Expr element(const Coordinates& at) const;

 private:
  Frame::Place in_buffer(const Coordinates& at) const;
  Frame::Place place(const Coordinates& at) const;

  Frame& frame_;
  const Value* operand_;
  int64_t member_;
  Expr name_;
};

/// One warp's part of a product on tensor cores.
struct WarpTile {
  WarpTile(Frame& in, const Op& mma);

  Frame& frame;
  const Op& op;
  const MmaAttributes& product;
  const MmaAtom& atom;
  /// Its blocks of `atom.warp_rows()` rows, its columns, and the length of k.
  const int64_t row_blocks, columns, depth;

  /// The same length of k, as the program writes it.
  Count named_depth() const {
    const Count length = frame.length(op.operand(1), op.operand(1)->type.rank() - 2);
    return length.value == depth ? length : depth;
  }
  Index warp() const { return frame.thread() / kWarpSize; }
  Index first_row(const Index& block) const;
  Index first_column() const;
  /// The registers of the sums of that many columns, in one block of rows.
  int64_t sums_in(int64_t width) const { return atom.warp_rows() * width / kWarpSize; }
  /// The rows that pad the sums may hold anything, but must be read from within the operand.
  Index row_within(const Index& row) const;
  /// As template arguments of a wrapper.
  std::string operand_types() const;

  /// The words that an instruction takes of operand `index`, which ldmatrix fills.
  int64_t words(unsigned index) const;
  /// Where those of a block of rows and a step along k start, in a variable with all of the first operand.
  Expr fragment_in(const Variable& all, const Index& block, const Index& k) const;
  void load_first_matrices(const Expr& registers, const Index& block, const Index& k) const;
  /// For `count` instructions side by side, which is 1 or 2.
  void load_second_matrices(const Expr& registers, int64_t count, const Index& column, const Index& k) const;

  Variable declare_partial_sum(llvm::StringRef initializer) const;
  void add_partial_sum(const Variable& sum, const Index& first, const Variable& partial) const;
};

}  // namespace tile2cu::codegen
