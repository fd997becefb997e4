// Matrix products: by wgmma, by ldmatrix and mma.sync, or by ordinary arithmetic.
#include "codegen/statements.h"
#include "ir/builder.h"
#include "ir/fragments.h"

namespace tile2cu::codegen {
namespace {

class MmaWriter {
 public:
  MmaWriter(Frame& frame, const Op& op)
      : frame_(frame),
        out_(frame.out),
        op_(op),
        product_(op.as<MmaAttributes>()),
        a_(op.operand(0)),
        b_(op.operand(1)),
        layout_(op.result()->layout),
        depth_(b_->shape()[b_->type.rank() - 2]),
        k_step_(32 / b_->element().bytes()) {}

  void write() {
    if (product_.from_registers) fragments_ = frame_.variable(a_);
    // wgmma can overwrite its sum instead of adding to it.
    starts_afresh_ = product_.unit == MmaUnit::Warpgroup && is_zero(op_.operand(2)) && !product_.partial_columns;
    sum_ = starts_afresh_ ? frame_.declare(op_.result()) : frame_.initialize(op_.result(), op_.operand(2), op_);
    if (product_.unit == MmaUnit::Scalar) return on_threads();
    row_blocks_ = layout_.extent(0) / (kWarpTileRows * product_.row_warps);
    columns_ = b_->shape()[1] / product_.column_warps;
    product_.unit == MmaUnit::Warp ? on_warps() : on_warpgroups();
  }

 private:
  std::string operand_types() const {
    return product_.from_registers || a_->element() == b_->element()
               ? type_name(b_->element())
               : cat(type_name(a_->element()), ", ", type_name(b_->element()));
  }

  Index warp() const { return frame_.thread() / kWarpSize; }
  Index first_column() const { return warp() / product_.row_warps % product_.column_warps * columns_; }

  Expr packed_fragment(const Index& block, const Index& k) const {
    return fragments_.address((block * (depth_ / k_step_) + k / k_step_) * 4);
  }

  /// The part of an operand that a thread's sums need: one element for each of their rows, or columns.
  Layout needed_of(unsigned operand) const {
    return layout_.without_digits(layout_.rank() - 1 - static_cast<int>(operand));
  }

  static Coordinates in_operand(unsigned operand, Coordinates at, const Index& k) {
    at[at.size() - 1 - operand] = k;
    return at;
  }

  Variable read_vectors(unsigned operand, const Index& k) {
    const Value* tile = op_.operand(operand);
    const int64_t vector = product_.forms.at(operand).vector;
    const Layout needed = needed_of(operand);
    const Variable values =
        frame_.declare(tile->element(), buffer_of(tile).name + "_values", needed.registers() * vector);
    frame_.repeat("r", needed.registers(), 1, [&](const Index& r) {
      const Coordinates at = frame_.coordinates(needed, r);
      const Expr source = frame_.place(tile, in_operand(operand, at, k)).call("at");
      out_.guarded(Frame::is_inside(needed, op_.result()->shape(), at),
                   [&] { out_.line(call(cat("load<", vector, ">"), {values.address(r * vector), source}), ";"); });
    });
    return values;
  }

  /// Adds the terms from `k` to below `k + step`.
  void add_terms(const Index& k, int64_t step) {
    std::array<std::optional<Variable>, 2> vectors;
    for (const unsigned operand : {0, 1}) {
      if (product_.forms.at(operand).vector > 1) vectors.at(operand) = read_vectors(operand, k);
    }
    frame_.repeat("e", step, 1, [&](const Index& e) {
      frame_.repeat("r", sum_.size, 1, [&](const Index& r) {
        const Coordinates at = frame_.coordinates(layout_, r);
        const auto factor = [&](unsigned operand) {
          const Value* tile = op_.operand(operand);
          const auto& held = vectors.at(operand);
          return cast(held ? (*held)[register_at(needed_of(operand), at) * step + e]
                           : frame_.element(tile, in_operand(operand, at, k + e)),
                      tile->element(), op_.result()->element());
        };
        const Expr left = factor(0), right = factor(1);
        const Expr term = product_.may_fuse ? binary(left, "*", right) : call("mul<Rounding::unfused>", {left, right});
        out_.guarded(Frame::is_inside(layout_, op_.result()->shape(), at),
                     [&] { out_.line(sum_[r], " += ", term, ";"); });
      });
    });
  }

  void on_threads() {
    constexpr int64_t kUnrolledTerms = 256;
    const int64_t step = std::max(product_.forms[0].vector, product_.forms[1].vector);
    const std::string name = out_.name("k|kk");
    out_.line("#pragma unroll ", 4 * step * layout_.registers() <= kUnrolledTerms ? 4 : 1);
    out_.block(cat("for (int ", name, " = 0; ", name, " < ", depth_, "; ",
                   step == 1 ? "++" + name : cat(name, " += ", step), ")"),
               [&] { add_terms(Index::counter(name, depth_, step), step); });
    out_.release(name);
  }

  /// Each lane gives one row of the 8 x 8 matrices, which lie `along` and `across` k from the fragment's corner.
  void load_fragment(const Expr& registers, unsigned operand, int matrices, Index across, Index along) {
    Value* tile = op_.operand(operand);
    const bool transposed = !product_.forms.at(operand).k_major;
    Index& stored_row = transposed ? along : across;
    stored_row = stored_row + frame_.thread() % 8;
    // The rows that pad the sum may hold anything.
    if (operand == 0 && layout_.extent(0) > a_->shape()[0])
      across = Index::opaque(call("min", {across.print(), number(a_->shape()[0] - 1)}));
    const Expr row =
        frame_.place(tile, operand == 0 ? Coordinates{across, along} : Coordinates{along, across}).call("at");
    out_.line("load_matrices<", matrices, transposed ? ", true" : "", ">(", registers, ", ", row, ");");
  }

  Index odd_matrix() const { return frame_.thread() / 8 % 2; }
  Index upper_pair() const { return frame_.thread() / 16 % 2; }

  void load_left(const Expr& registers, const Index& m, const Index& k) {
    const Index row = (m * product_.row_warps + warp() % product_.row_warps) * kWarpTileRows;
    load_fragment(registers, 0, 4, row + odd_matrix() * 8, k + upper_pair() * (k_step_ / 2));
  }

  /// For a first operand whose rows no descriptor can follow.
  void load_all_left() {
    fragments_ = frame_.declare(Scalar::U32, buffer_of(a_).name + "_fragments", 4 * row_blocks_ * depth_ / k_step_);
    frame_.repeat("m|mm", row_blocks_, 1, [&](const Index& m) {
      frame_.repeat("k|kk", depth_, k_step_, [&](const Index& k) { load_left(packed_fragment(m, k), m, k); });
    });
  }

  Expr descriptor(unsigned operand, const Coordinates& at) {
    const MatrixForm& form = product_.forms.at(operand);
    const Frame::Place place = frame_.place(op_.operand(operand), at);
    if (form.group_rows == MatrixForm().group_rows) return place.call(form.k_major ? "k_major" : "mn_major");
    return call(place.tile.text + ".k_major", {place.row.print(), place.column.print(), number(form.group_rows)});
  }

  Variable declare_partial_sum(llvm::StringRef initializer) {
    const Variable partial{out_.name("partial"), product_.partial_columns / 2};
    out_.line("float ", partial.name, "[", partial.size, "]", initializer,
              ";  // tensor cores keep few bits of an fp8 sum");
    return partial;
  }

  void add_partial_sum(const Variable& partial, const Index& first) {
    frame_.repeat("r", partial.size, 1, [&](const Index& r) { out_.line(sum_[first + r], " += ", partial[r], ";"); });
  }

  void on_warps() {
    const int64_t pair = columns_ % 16 == 0 ? 2 : 1;
    frame_.repeat("k|kk", depth_, k_step_, [&](const Index& k) {
      Variable a;
      if (!product_.from_registers) {
        a = frame_.declare(Scalar::U32, buffer_of(a_).name + "_fragments", 4 * row_blocks_);
        frame_.repeat("m|mm", row_blocks_, 1, [&](const Index& m) { load_left(a.address(m * 4), m, k); });
      }
      frame_.repeat("n|nn", columns_ / 8, pair, [&](const Index& n) {
        const Variable b = frame_.declare(Scalar::U32, buffer_of(b_).name + "_fragments", 2 * pair);
        load_fragment(b.name, 1, static_cast<int>(2 * pair),
                      first_column() + n * 8 + (pair == 2 ? upper_pair() * 8 : 0), k + odd_matrix() * (k_step_ / 2));
        frame_.repeat("m|mm", row_blocks_, 1, [&](const Index& m) {
          for (int64_t half = 0; half < pair; ++half) {
            const Expr left = product_.from_registers ? packed_fragment(m, k) : a.address(m * 4);
            const Index first = m * (columns_ / 2) + (n + half) * 4;
            const Variable partial = product_.partial_columns ? declare_partial_sum(" = {}") : Variable{};
            out_.line("mma_sync<", operand_types(), ">(", product_.partial_columns ? partial.name : sum_.address(first),
                      ", ", left, ", ", b.address(2 * half), ");");
            if (product_.partial_columns) add_partial_sum(partial, first);
          }
        });
      });
    });
  }

  /// Adds the terms from `k` on to `columns` columns of the row block `m`. `accumulates` is empty for true.
  void issue_wgmma(const Expr& sums, const Index& m, const Index& column, int64_t columns, const Index& k,
                   const Expr& accumulates) {
    const bool in_registers = !fragments_.name.empty();
    const bool a_k_major = in_registers || product_.forms[0].k_major, b_k_major = product_.forms[1].k_major;
    const std::string form = a_k_major && b_k_major
                                 ? operand_types()
                                 : cat(type_name(b_->element()), ", ", type_name(b_->element()),
                                       ", Major::", a_k_major ? "k" : "mn", ", Major::", b_k_major ? "k" : "mn");
    const Index row = m * (16 * product_.row_warps) + warp() % product_.row_warps / 4 * 64;
    llvm::SmallVector<Expr> arguments{sums, in_registers ? packed_fragment(m, k) : descriptor(0, {row, k}),
                                      descriptor(1, {k, first_column() + column})};
    if (!accumulates.empty()) arguments.push_back(accumulates);
    out_.line(call(cat("wgmma<", columns, ", ", form, ">"), arguments), ";");
  }

  static Expr is_after_first(const Index& k) { return k.is_zero() ? Expr("false") : binary(k.print(), ">", "0"); }

  /// The terms from `first` to below `first + count`, for all of a warpgroup's rows and columns.
  void add_partial_sums(const Index& first, int64_t count) {
    const int64_t width = product_.partial_columns;
    frame_.repeat("m|mm", row_blocks_, 1, [&](const Index& m) {
      frame_.repeat("n|nn", columns_, width, [&](const Index& n) {
        const Variable partial = declare_partial_sum("");
        out_.line("wgmma_fence();");
        frame_.repeat("k|kk", count, k_step_,
                      [&](const Index& k) { issue_wgmma(partial.name, m, n, width, first + k, is_after_first(k)); });
        out_.line("wgmma_commit();");
        out_.line("wgmma_wait<0>();");
        out_.line("pin(", partial.name, ");");
        add_partial_sum(partial, m * (columns_ / 2) + n / 2);
      });
    });
  }

  void on_warpgroups() {
    if (!product_.forms[0].group_rows) load_all_left();
    // Ordinary writes to its registers must stay on this side of the fence.
    if (!fragments_.name.empty()) out_.line("pin(", fragments_.name, ");");
    if (product_.partial_columns) {
      const int64_t rest = depth_ % kPartialSumTerms;
      frame_.repeat("first_k", depth_ - rest, kPartialSumTerms,
                    [&](const Index& first) { add_partial_sums(first, kPartialSumTerms); });
      if (rest) add_partial_sums(depth_ - rest, rest);
      return;
    }
    if (!starts_afresh_ && !is_in_flight(op_.operand(2))) out_.line("pin(", sum_.name, ");");
    out_.line("wgmma_fence();");
    frame_.repeat("k|kk", depth_, k_step_, [&](const Index& k) {
      frame_.repeat("m|mm", row_blocks_, 1, [&](const Index& m) {
        issue_wgmma(sum_.address(m * (columns_ / 2)), m, 0, columns_, k, starts_afresh_ ? is_after_first(k) : Expr());
      });
    });
    out_.line("wgmma_commit();");
  }

  Frame& frame_;
  Writer& out_;
  const Op& op_;
  const MmaAttributes& product_;
  Value *a_, *b_;
  const Layout& layout_;
  const int64_t depth_, k_step_;
  /// Of one warp: its blocks of 16 rows, and its columns.
  int64_t row_blocks_ = 0, columns_ = 0;
  bool starts_afresh_ = false;
  Variable sum_, fragments_;
};

}  // namespace

bool is_in_flight(const Value* sum) {
  if (const auto iter_arg = carried(sum))
    return iter_arg->next_value() != sum && iter_arg->next_value()->op() && is_in_flight(iter_arg->next_value());
  const Op* source = defined_by(sum, OpKind::Mma);
  return source && is_wgmma(*source) && !source->as<MmaAttributes>().partial_columns;
}

void write_pack(Frame& frame, const Op& op) {
  const Value* tile = op.operand(0);
  const Layout held = operand_layout(tile->type, op.result()->layout.extent(0, Owner::Warp));
  const Variable values = frame.in_registers(tile, held, name_for(tile)), pairs = frame.declare(op.result());
  frame.out.line("pack<", values.size, ">(", pairs.name, ", ", values.name, ");");
}

void write_ping_pong(Frame& frame, const Op& op) {
  const int groups = frame.team.warps * kWarpSize / kWarpgroupSize;
  // Barriers 0 and 1 are the block's and the role's. Each turn joins the warpgroup that ends and the one that starts.
  switch (op.as<PingPongStep>()) {
    case PingPongStep::Start:
      return frame.out.line("if (warp / 4 == ", groups - 1,
                            ") arrive_threads(2, 256);  // the first warpgroup has the first turn");
    case PingPongStep::Take:
      return frame.out.line("sync_threads(2 + warp / 4, 256);  // it is this warpgroup's turn at the tensor cores");
    case PingPongStep::Pass:
      return frame.out.line("arrive_threads(2 + (warp / 4 + 1) % ", groups, ", 256);  // it is the next one's turn");
    case PingPongStep::End:
      return frame.out.line("if (warp / 4 == 0) sync_threads(2, 256);  // the turn that is left over");
  }
}

void write_mma(Frame& frame, const Op& op) { MmaWriter(frame, op).write(); }

void write_mma_wait(Frame& frame, const Op& op) {
  if (op.result_count() == 1 && defined_by(op.operand(0), OpKind::Mma) && !is_in_flight(op.operand(0)))
    return frame.bind(op.result(), frame.variable(op.operand(0)));
  const int groups = op.as<Pending>().groups;
  frame.out.line("wgmma_wait<", groups, ">();",
                 op.result_count() == 0 ? "  // the iteration before has read its stage" : "");
  for (const Value* result : op.results()) {
    frame.bind(result, frame.variable(op.operand(result->index())));
    frame.out.line("pin(", frame.variable(result).name, ");");
  }
}

}  // namespace tile2cu::codegen
