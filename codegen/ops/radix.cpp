// A stable sort of one line by counting. Each warp counts the digits of its own stretch, which ranks each key among its
// equals there. The counts of all warps say where those equals start, and each key's position goes to its place.
#include "codegen/ops/lines.h"
#include "codegen/statements.h"

namespace tile2cu::codegen {
namespace {

class RadixWriter {
 public:
  RadixWriter(Frame& frame, const Op& op)
      : frame_(frame),
        out_(frame.out),
        op_(op),
        ordering_(op.as<Ordering>()),
        tile_(op.operand(0)),
        counts_(op.operand(1)),
        order_(op.operand(2)),
        length_(tile_->type.size()),
        digits_(int64_t{1} << ordering_.key_bits),
        warps_(frame.team.warps),
        warp_(frame.thread() / kWarpSize),
        lane_(frame.thread() % kWarpSize) {}

  void write() {
    const Layout& layout = ordering_.layout;
    const Variable ranks = frame_.declare(Scalar::I32, "rank_and_digit", layout.registers());
    frame_.barrier("the counters are free");
    frame_.repeat("first", counts_->shape()[1], kWarpSize,
                  [&](const Index& first) { out_.line(frame_.element(counts_, {warp_, first + lane_}), " = 0;"); });
    out_.line("sync_warp();  // the warp's counters are zero");
    frame_.repeat("r", ranks.size, 1, [&](const Index& r) {
      const Expr digit = out_.declare(Scalar::I32, "digit", digit_at(frame_.coordinates(layout, r)));
      const Expr rank = call(cat("count_digit<", ordering_.key_bits, ">"),
                             {frame_.place(counts_, {warp_, 0}).call("at"), digit, "lane"});
      out_.line(ranks[r], " = ", binary(binary(rank, "<<", number(ordering_.key_bits)), "|", digit), ";");
    });
    frame_.barrier("all warps have counted");
    find_starts();
    frame_.repeat("r", ranks.size, 1, [&](const Index& r) {
      const Index digit = Index::opaque(binary(ranks[r], "&", number(digits_ - 1)));
      const Expr place =
          plus(frame_.element(counts_, {warp_ + warps_, digit}), binary(ranks[r], ">>", number(ordering_.key_bits)));
      out_.line(frame_.element(order_, {0, Index::opaque(place)}), " = ",
                frame_.coordinates(layout, r)[ordering_.axis].print(), ";");
    });
    frame_.barrier("all positions are in order");
    read_results();
  }

 private:
  bool is_padded() const { return ordering_.layout.extent(ordering_.axis) > length_; }

  /// Padding comes last.
  Expr digit_at(const Coordinates& at) {
    Expr digit = call("unsigned", {frame_.element(tile_, at)});
    if (const auto lowest = static_cast<uint32_t>(ordering_.lowest_key)) digit = binary(digit, "-", cat(lowest, "U"));
    if (ordering_.descending) digit = binary(number(digits_ - 1), "-", digit);
    if (!is_padded()) return digit;
    return conditional(binary(at[ordering_.axis].print(), "<", number(length_)), digit, cat(digits_ - 1, "U"));
  }

  /// Each warp works out its own starts, a run of digits in each lane, which spares the block two barriers.
  void find_starts() {
    const int64_t run = counts_->shape()[1] / kWarpSize, vector = std::min<int64_t>(run, 4);
    const Array totals(frame_, "int", "totals", run), starts(frame_, "int", "starts", run);
    frame_.repeat("i", run, 1, [&](const Index& i) { out_.line(totals[i], " = ", starts[i], " = 0;"); });
    frame_.repeat("w", warps_, 1, [&](const Index& w) {
      const Array counted(frame_, "int", "counted", run);
      frame_.repeat("i", run, vector, [&](const Index& i) {
        const Expr from = frame_.place(counts_, {w, lane_ * run + i}).call("at");
        out_.line(call(cat("load<", vector, ">"), {unary("&", counted[i]), from}), ";");
      });
      frame_.repeat("i", run, 1, [&](const Index& i) {
        if (warps_ > 1)
          out_.guarded(binary(w.print(), "==", warp_.print()), [&] { out_.line(starts[i], " = ", totals[i], ";"); });
        out_.line(totals[i], " += ", counted[i], ";");
      });
    });
    const Expr sum = out_.name("of_lane");
    out_.line("int ", sum, " = 0;");
    frame_.repeat("i", run, 1, [&](const Index& i) {
      out_.line(starts[i], " += ", sum, ";");
      out_.line(sum, " += ", totals[i], ";");
    });
    const Expr before = out_.declare(Scalar::I32, "before", call("sum_of_lower_lanes", {sum, "lane"}));
    frame_.repeat("i", run, 1, [&](const Index& i) { out_.line(starts[i], " += ", before, ";"); });
    frame_.repeat("i", run, vector, [&](const Index& i) {
      const Expr to = frame_.place(counts_, {warp_ + warps_, lane_ * run + i}).call("at");
      out_.line(call(cat("store<", vector, ">"), {to, unary("&", starts[i])}), ";");
    });
    out_.line("sync_warp();  // the warp's starts are written");
  }

  void read_results() {
    for (const Value* result : op_.results()) {
      if (!result->uses().empty()) frame_.declare(result);
    }
    const Layout& layout = op_.result()->layout;
    frame_.repeat("r", layout.registers(), 1, [&](const Index& r) {
      const Coordinates at = frame_.coordinates(layout, r);
      Expr position = frame_.element(order_, {0, at[ordering_.axis]});
      if (is_padded()) position = call("min<int>", {position, number(length_ - 1)});
      position = out_.declare(Scalar::I32, "position", position);
      for (const Value* result : op_.results()) {
        if (result->uses().empty()) continue;
        const Expr value = result->index() == 1
                               ? position
                               : frame_.element(tile_, moved_to(at, ordering_.axis, Index::opaque(position)));
        out_.line(frame_.variable(result)[r], " = ", value, ";");
      }
    });
  }

  Frame& frame_;
  Writer& out_;
  const Op& op_;
  const Ordering& ordering_;
  /// All three are shared. `counts_` has a row for each warp, and then one for each warp's starts.
  const Value *tile_, *counts_, *order_;
  const int64_t length_, digits_, warps_;
  const Index warp_, lane_;
};

}  // namespace

void write_radix_sort(Frame& frame, const Op& op) { RadixWriter(frame, op).write(); }

}  // namespace tile2cu::codegen
