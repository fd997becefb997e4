// Products that one warp issues, on operands that it has loaded into registers.
#include "codegen/ops/mma.h"

namespace tile2cu::codegen {
namespace {

Variable declare_fragments(const WarpTile& tile, unsigned operand, Element type, int64_t size) {
  return tile.frame.declare(type, buffer_of(tile.op.operand(operand)).name + "_fragments", size);
}

/// For the row block `m`, and the `n`th instruction along the columns.
void issue(const WarpTile& tile, const Variable& sum, const Index& m, const Index& n, const Expr& a, const Expr& b) {
  const Index first = m * tile.sums_in(tile.columns) + n * tile.sums_in(tile.atom.n);
  const bool is_partial = tile.product.partial_columns > 0;
  const Variable partial = is_partial ? tile.declare_partial_sum(" = {}") : Variable{};
  tile.frame.out.line(tile.atom.wrapper, "<", tile.operand_types(), ">(",
                      is_partial ? partial.name : sum.address(first), ", ", a, ", ", b, ");");
  if (is_partial) tile.add_partial_sum(sum, first, partial);
}

void multiply_matrices(const WarpTile& tile, const Variable& sum) {
  Frame& frame = tile.frame;
  const MmaAtom& atom = tile.atom;
  const bool is_held = tile.product.from_registers;
  const int64_t pair = tile.columns % (2 * atom.n) == 0 ? 2 : 1;
  frame.repeat("k|kk", tile.named_depth(), atom.k, [&](const Index& k) {
    const Variable a = is_held ? frame.variable(tile.op.operand(0))
                               : declare_fragments(tile, 0, Scalar::U32, tile.words(0) * tile.row_blocks);
    const auto left = [&](const Index& m) {
      return is_held ? tile.fragment_in(a, m, k) : a.address(m * tile.words(0));
    };
    if (!is_held)
      frame.repeat("m|mm", tile.row_blocks, 1, [&](const Index& m) { tile.load_first_matrices(left(m), m, k); });
    frame.repeat("n|nn", tile.columns / atom.n, pair, [&](const Index& n) {
      const Variable b = declare_fragments(tile, 1, Scalar::U32, tile.words(1) * pair);
      tile.load_second_matrices(b.name, pair, n * atom.n, k);
      frame.repeat("m|mm", tile.row_blocks, 1, [&](const Index& m) {
        for (int64_t half = 0; half < pair; ++half)
          issue(tile, sum, m, n + half, left(m), b.address(tile.words(1) * half));
      });
    });
  });
}

}  // namespace

void write_warp_mma(Frame& frame, const Op& op) {
  multiply_matrices(WarpTile(frame, op), frame.initialize(op.result(), op.operand(2), op));
}

}  // namespace tile2cu::codegen
