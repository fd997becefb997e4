// Products that one warp issues, on operands that it has loaded into registers.
#include "codegen/ops/mma.h"

namespace tile2cu::codegen {
namespace {

Variable declare_fragments(const WarpTile& tile, unsigned operand, Element type, int64_t size) {
  return tile.frame.declare(type, buffer_of(tile.op.operand(operand)).name + "_fragments", size);
}

/// For the row block `m`, and the `n`th instruction along the columns.
void issue(const WarpTile& tile, const Variable& sum, const Index& m, const Index& n, const Expr& a, const Expr& b,
           const Expr& scales = {}) {
  const Index first = m * tile.sums_in(tile.columns) + n * tile.sums_in(tile.atom.n);
  const bool is_partial = tile.product.partial_columns > 0;
  const Variable partial = is_partial ? tile.declare_partial_sum(" = {}") : Variable{};
  tile.frame.out.line(tile.atom.wrapper, "<", tile.operand_types(), ">(",
                      is_partial ? partial.name : sum.address(first), ", ", a, ", ", b,
                      scales.empty() ? Expr() : cat(", ", scales), ");");
  if (is_partial) tile.add_partial_sum(sum, first, partial);
}

/// The word with those of one row or column, for the instruction at `k`.
Expr scales_of(const WarpTile& tile, unsigned operand, const Index& line, const Index& k) {
  const Expr first =
      tile.frame.place(tile.op.operand(operand), {line, k / tile.atom.k * tile.atom.scales()}).call("at");
  return call(cat("read_scales<", tile.atom.scales(), ">"), {first});
}

/// An even lane gives those of its own first row, and an odd one those of its second.
Variable load_row_scales(const WarpTile& tile, const Index& k) {
  Frame& frame = tile.frame;
  const Index lane = frame.thread() % kWarpSize;
  const Variable words = frame.declare(Scalar::U32, "row_scales", tile.row_blocks);
  frame.repeat("m|mm", tile.row_blocks, 1, [&](const Index& m) {
    frame.out.line(words[m], " = ", scales_of(tile, 3, tile.row_within(tile.first_row(m) + lane % 2 * 8 + lane / 4), k),
                   ";");
  });
  return words;
}

void multiply_matrices(const WarpTile& tile, const Variable& sum) {
  Frame& frame = tile.frame;
  const MmaAtom& atom = tile.atom;
  const bool is_held = tile.product.from_registers;
  const int64_t pair = tile.columns % (2 * atom.n) == 0 ? 2 : 1;
  const auto step = [&](const Index& k) {
    const Variable a = is_held ? frame.variable(tile.op.operand(0))
                               : declare_fragments(tile, 0, Scalar::U32, tile.words(0) * tile.row_blocks);
    const auto left = [&](const Index& m) {
      return is_held ? tile.fragment_in(a, m, k) : a.address(m * tile.words(0));
    };
    if (!is_held)
      frame.repeat("m|mm", tile.row_blocks, 1, [&](const Index& m) { tile.load_first_matrices(left(m), m, k); });
    const Variable row_scales = is_scaled(tile.op) ? load_row_scales(tile, k) : Variable();
    frame.repeat("n|nn", tile.columns / atom.n, pair, [&](const Index& n) {
      const Variable b = declare_fragments(tile, 1, Scalar::U32, tile.words(1) * pair);
      tile.load_second_matrices(b.name, pair, n * atom.n, k);
      llvm::SmallVector<Expr, 2> column_scales;
      for (int64_t half = 0; is_scaled(tile.op) && half < pair; ++half) {
        const Index column = tile.first_column() + (n + half) * atom.n + frame.thread() % kWarpSize / 4;
        column_scales.push_back(frame.out.declare(Scalar::U32, "column_scales", scales_of(tile, 4, column, k)));
      }
      frame.repeat("m|mm", tile.row_blocks, 1, [&](const Index& m) {
        for (int64_t half = 0; half < pair; ++half) {
          issue(tile, sum, m, n + half, left(m), b.address(tile.words(1) * half),
                column_scales.empty() ? Expr() : list({row_scales[m], column_scales[half]}));
        }
      });
    });
  };
  // In an unrolled loop, ptxas starts more partial sums than fit beside so many whole ones.
  constexpr int64_t kManySums = 128;
  const bool stays_rolled = tile.product.partial_columns && !is_held && sum.size >= kManySums;
  frame.repeat("k|kk", tile.named_depth(), atom.k, step, 0, stays_rolled ? 1 : 0);
}

/// Each lane loads its own elements of the fragments.
void multiply_loaded(const WarpTile& tile, const Variable& sum) {
  Frame& frame = tile.frame;
  const MmaAtom& atom = tile.atom;
  // `block` counts the instructions across k.
  const auto coordinates = [&](unsigned operand, const Index& block, const Index& k, const Index& r) -> Coordinates {
    const Coordinates own = frame.coordinates(atom.operand_fragments.at(operand), r);
    if (operand == 0) return {tile.row_within(tile.first_row(block) + own[0]), k + own[1]};
    return {k + own[0], tile.first_column() + block * atom.n + own[1]};
  };
  const std::array parts{OperandPart(frame, tile.op.operand(0), coordinates(0, 0, 0, 0)),
                         OperandPart(frame, tile.op.operand(1), coordinates(1, 0, 0, 0))};
  const auto load = [&](unsigned operand, const Index& block, const Index& k, const Variable& values,
                        const Index& first) {
    frame.repeat("r", atom.operand_fragments.at(operand).registers(), 1, [&](const Index& r) {
      frame.out.line(values[first + r], " = ", parts.at(operand).element(coordinates(operand, block, k, r)), ";");
    });
  };
  const int64_t left = atom.operand_fragments[0].registers(), right = atom.operand_fragments[1].registers();
  frame.repeat("k|kk", tile.depth, atom.k, [&](const Index& k) {
    const Variable a = declare_fragments(tile, 0, tile.op.operand(0)->element(), left * tile.row_blocks);
    frame.repeat("m|mm", tile.row_blocks, 1, [&](const Index& m) { load(0, m, k, a, m * left); });
    frame.repeat("n|nn", tile.columns / atom.n, 1, [&](const Index& n) {
      const Variable b = declare_fragments(tile, 1, tile.op.operand(1)->element(), right);
      load(1, n, k, b, 0);
      frame.repeat("m|mm", tile.row_blocks, 1,
                   [&](const Index& m) { issue(tile, sum, m, n, a.address(m * left), b.address(0)); });
    });
  });
}

}  // namespace

void write_warp_mma(Frame& frame, const Op& op) {
  const WarpTile tile(frame, op);
  const Variable sum = frame.initialize(op.result(), op.operand(2), op);
  tile.atom.path == OperandPath::Matrices ? multiply_matrices(tile, sum) : multiply_loaded(tile, sum);
}

}  // namespace tile2cu::codegen
