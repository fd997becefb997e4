// What mma.sync and wgmma have in common: a warp's place in the product, ldmatrix, and partial sums.
#include "codegen/ops/mma.h"
#include "ir/tensor_memory.h"

namespace tile2cu::codegen {
namespace {

/// ldmatrix loads matrices of 8 rows of 16 bytes, each into one word of every lane.
constexpr int64_t kMatrixRows = 8;

Index odd_matrix(const Frame& frame) { return frame.thread() / kMatrixRows % 2; }
Index upper_pair(const Frame& frame) { return frame.thread() / (2 * kMatrixRows) % 2; }

/// Each lane gives one row of the matrices, which lie `along` and `across` k.
void load_matrices(const WarpTile& tile, const Expr& registers, unsigned operand, int64_t matrices, Index across,
                   Index along) {
  const bool transposed = !tile.product.forms.at(operand).k_major;
  Index& stored_row = transposed ? along : across;
  stored_row = stored_row + tile.frame.thread() % kMatrixRows;
  const Coordinates at = operand == 0 ? Coordinates{tile.row_within(across), along} : Coordinates{along, across};
  const Expr row = tile.frame.place(tile.op.operand(operand), at).call("at");
  tile.frame.out.line("load_matrices<", matrices, transposed ? ", true" : "", ">(", registers, ", ", row, ");");
}

}  // namespace

std::string scaled_types(const Op& op) {
  const auto name = [&](unsigned index) {
    const Element type = op.operand(index)->element();
    return type_name(type == Scalar::U8 ? Scalar::E2M1 : type);
  };
  return cat(name(0), ", ", name(1), ", ", name(3));
}

WarpTile::WarpTile(Frame& in, const Op& mma)
    : frame(in),
      op(mma),
      product(mma.as<MmaAttributes>()),
      atom(*product.atom),
      row_blocks(mma.result()->layout.extent(0) / (atom.warp_rows() * product.row_warps)),
      columns(mma.result()->shape()[1] / product.column_warps),
      depth(mma.operand(1)->shape()[0]) {}

Index WarpTile::first_row(const Index& block) const {
  return (block * product.row_warps + warp() % product.row_warps) * atom.warp_rows();
}

Index WarpTile::first_column() const { return warp() / product.row_warps % product.column_warps * columns; }

Index WarpTile::row_within(const Index& row) const {
  const int64_t rows = op.result()->shape()[0];
  return op.result()->layout.extent(0) > rows ? Index::opaque(call("min", {row.print(), number(rows - 1)})) : row;
}

std::string WarpTile::operand_types() const {
  if (is_scaled(op)) return scaled_types(op);
  const Element a = packed_element(op.operand(0)), b = op.operand(1)->element();
  return a == b ? type_name(b) : cat(type_name(a), ", ", type_name(b));
}

int64_t WarpTile::words(unsigned index) const {
  return atom.operand_fragments.at(index).registers() * op.operand(1)->element().bits() / 32;
}

Expr WarpTile::fragment_in(const Variable& all, const Index& block, const Index& k) const {
  return all.address((block * (depth / atom.k) + k / atom.k) * words(0));
}

void WarpTile::load_first_matrices(const Expr& registers, const Index& block, const Index& k) const {
  load_matrices(*this, registers, 0, words(0), first_row(block) + odd_matrix(frame) * kMatrixRows,
                k + upper_pair(frame) * (atom.k / 2));
}

void WarpTile::load_second_matrices(const Expr& registers, int64_t count, const Index& column, const Index& k) const {
  load_matrices(*this, registers, 1, count * words(1),
                first_column() + column + (count == 2 ? upper_pair(frame) * kMatrixRows : 0),
                k + odd_matrix(frame) * (atom.k / 2));
}

Variable WarpTile::declare_partial_sum(llvm::StringRef initializer) const {
  const Variable partial{frame.out.name("partial"), sums_in(product.partial_columns)};
  frame.out.line("float ", partial.name, "[", partial.size, "]", initializer,
                 ";  // tensor cores keep few bits of an fp8 sum");
  return partial;
}

void WarpTile::add_partial_sum(const Variable& sum, const Index& first, const Variable& partial) const {
  frame.repeat("r", partial.size, 1, [&](const Index& r) { frame.out.line(sum[first + r], " += ", partial[r], ";"); });
}

}  // namespace tile2cu::codegen
