// Products that a warpgroup issues, which read shared memory by descriptors and complete later.
#include "codegen/ops/mma.h"
#include "codegen/statements.h"
#include "ir/builder.h"

namespace tile2cu::codegen {
namespace {

class WarpgroupMma {
 public:
  WarpgroupMma(Frame& frame, const Op& op)
      : frame_(frame), out_(frame.out), op_(op), tile_(frame, op), product_(tile_.product), atom_(tile_.atom) {}

  void write() {
    if (product_.from_registers) fragments_ = frame_.variable(op_.operand(0));
    // It can overwrite its sum instead of adding to it.
    const bool starts_afresh = is_zero(op_.operand(2)) && !product_.partial_columns;
    sum_ = starts_afresh ? frame_.declare(op_.result()) : frame_.initialize(op_.result(), op_.operand(2), op_);
    if (!product_.forms[0].group_rows) load_first_operand();
    // Ordinary writes to its registers must stay on this side of the fence.
    if (!fragments_.name.empty()) out_.line("pin(", fragments_.name, ");");
    if (product_.partial_columns) {
      const int64_t rest = tile_.depth % kPartialSumTerms;
      frame_.repeat("first_k", tile_.depth - rest, kPartialSumTerms,
                    [&](const Index& first) { add_partial_sums(first, kPartialSumTerms); });
      if (rest) add_partial_sums(tile_.depth - rest, rest);
      return;
    }
    if (!starts_afresh && !is_in_flight(op_.operand(2))) out_.line("pin(", sum_.name, ");");
    out_.line("wgmma_fence();");
    frame_.repeat("k|kk", tile_.named_depth(), atom_.k, [&](const Index& k) {
      frame_.repeat("m|mm", tile_.row_blocks, 1, [&](const Index& m) {
        issue(sum_.address(m * tile_.sums_in(tile_.columns)), m, 0, tile_.columns, k,
              starts_afresh ? is_after_first(k) : Expr());
      });
    });
    out_.line("wgmma_commit();");
  }

 private:
  static Expr is_after_first(const Index& k) { return k.is_zero() ? Expr("false") : binary(k.print(), ">", "0"); }

  /// For one whose rows no descriptor can follow.
  void load_first_operand() {
    fragments_ = frame_.declare(Scalar::U32, buffer_of(op_.operand(0)).name + "_fragments",
                                tile_.words(0) * tile_.row_blocks * tile_.depth / atom_.k);
    frame_.repeat("m|mm", tile_.row_blocks, 1, [&](const Index& m) {
      frame_.repeat("k|kk", tile_.named_depth(), atom_.k,
                    [&](const Index& k) { tile_.load_first_matrices(tile_.fragment_in(fragments_, m, k), m, k); });
    });
  }

  Expr descriptor(unsigned operand, const Coordinates& at) {
    const MatrixForm& form = product_.forms.at(operand);
    const Frame::Place place = frame_.place(op_.operand(operand), at);
    if (form.group_rows == MatrixForm().group_rows) return place.call(form.k_major ? "k_major" : "mn_major");
    return call(cat(place.tile, ".k_major"), {place.row.print(), place.column.print(), number(form.group_rows)});
  }

  /// Adds the terms from `k` on to `columns` columns of the row block `m`. `accumulates` is empty for true.
  void issue(const Expr& sums, const Index& m, const Index& column, int64_t columns, const Index& k,
             const Expr& accumulates) {
    const bool in_registers = !fragments_.name.empty();
    const bool a_k_major = in_registers || product_.forms[0].k_major, b_k_major = product_.forms[1].k_major;
    const std::string type = type_name(op_.operand(1)->element());
    const std::string form = a_k_major && b_k_major ? tile_.operand_types()
                                                    : cat(type, ", ", type, ", Major::", a_k_major ? "k" : "mn",
                                                          ", Major::", b_k_major ? "k" : "mn");
    const Index row =
        m * (atom_.warp_rows() * product_.row_warps) + tile_.warp() % product_.row_warps / atom_.warps() * atom_.m;
    llvm::SmallVector<Expr> arguments{sums,
                                      in_registers ? tile_.fragment_in(fragments_, m, k) : descriptor(0, {row, k}),
                                      descriptor(1, {k, tile_.first_column() + column})};
    if (!accumulates.empty()) arguments.push_back(accumulates);
    out_.line(call(cat(atom_.wrapper, "<", columns, ", ", form, ">"), arguments), ";");
  }

  /// The terms from `first` to below `first + count`, for all of a warpgroup's rows and columns.
  void add_partial_sums(const Index& first, int64_t count) {
    const int64_t width = product_.partial_columns;
    frame_.repeat("m|mm", tile_.row_blocks, 1, [&](const Index& m) {
      frame_.repeat("n|nn", tile_.columns, width, [&](const Index& n) {
        const Variable partial = tile_.declare_partial_sum("");
        out_.line("wgmma_fence();");
        frame_.repeat("k|kk", count, atom_.k,
                      [&](const Index& k) { issue(partial.name, m, n, width, first + k, is_after_first(k)); });
        out_.line("wgmma_commit();");
        out_.line("wgmma_wait<0>();");
        out_.line("pin(", partial.name, ");");
        tile_.add_partial_sum(sum_, m * tile_.sums_in(tile_.columns) + n / (kWarpSize / atom_.warp_rows()), partial);
      });
    });
  }

  Frame& frame_;
  Writer& out_;
  const Op& op_;
  const WarpTile tile_;
  const MmaAttributes& product_;
  const MmaAtom& atom_;
  Variable sum_, fragments_;
};

}  // namespace

void write_warpgroup_mma(Frame& frame, const Op& op) { WarpgroupMma(frame, op).write(); }

}  // namespace tile2cu::codegen
