// A running selection. The lanes of a line hold its list in order, a run each. They mark the new elements that beat the
// list's last, and insert those one at a time. The last positions go first, so a rising line fills the list at once.
#include "codegen/ops/lines.h"
#include "codegen/statements.h"
#include "ir/sorting.h"

namespace tile2cu::codegen {
namespace {

class MergeWriter {
 public:
  MergeWriter(Frame& frame, const Op& op)
      : frame_(frame),
        out_(frame.out),
        op_(op),
        merging_(op.as<Merging>()),
        axis_(merging_.axis),
        list_(op.operand(merging_.sorted)),
        others_(op.operand(1 - merging_.sorted)),
        kept_(list_->shape()[axis_]),
        held_(op.result()->layout.extent(axis_, Owner::Register)),
        offered_(merging_.layout.extent(axis_, Owner::Register)),
        lanes_(lanes_of_line(merging_.layout, axis_)),
        is_wide_(list_->element().bytes() == 8),
        mask_type_(offered_ > kWarpSize ? Scalar::U64 : Scalar::U32) {}

  void write() {
    for (const Value* result : op_.results()) {
      if (!result->uses().empty()) frame_.declare(result);
    }
    const Layout lines = merging_.layout.without_digits(axis_);
    frame_.repeat("line", lines.registers(), 1,
                  [&](const Index& line) { write_line(frame_.coordinates(lines, line)); });
  }

 private:
  Index place_in_list(const Index& i) const { return position_in_line(frame_, op_.result()->layout, axis_, i); }
  Index place_among_others(const Index& r) const { return position_in_line(frame_, merging_.layout, axis_, r); }
  const char* key_type() const { return is_wide_ ? "KeyAndPosition" : "uint64_t"; }

  /// The list rises by these. `operand` says in which of the two tiles the position lies.
  Expr key_of(const Expr& element, const Expr& position, int operand) const {
    const Expr in_both = operand == 0 ? position : plus(position, number(op_.operand(0)->shape()[axis_]));
    return call(cat("with_position<", key_type(), ">"), {unary("~", call("rank_key", {element})), in_both});
  }

  Expr last_key() const {
    return call(cat("with_position<", key_type(), ">"), {is_wide_ ? "~uint64_t{0}" : "~0U", "-1"});
  }

  Expr own_place() const { return lanes_.extent > 1 ? frame_.digit_value(lanes_, 0).print() : number(0); }

  /// Sets `mask` to the thread's new elements that may enter the list.
  void mark(const Expr& mask, const Array& best, const Array& offered, bool is_strict) {
    Expr last = best[(kept_ - 1) % held_];
    if (lanes_.extent > 1) {
      const Expr first_lane = binary("lane", "&", number(kWarpSize - 1 - (lanes_.extent - 1) * lanes_.stride));
      last = call("shuffle", {last, plus(first_lane, number((kept_ - 1) / held_ * lanes_.stride))});
    }
    const Expr worst = out_.declare(list_->element(), "worst", last);
    out_.line(type_name(mask_type_), " ", mask, " = 0;");
    const int64_t length = others_->shape()[axis_];
    frame_.repeat("r", offered_, 1, [&](const Index& r) {
      const Expr exists =
          merging_.layout.extent(axis_) > length ? binary(place_among_others(r).print(), "<", number(length)) : Expr();
      out_.guarded(both(exists, call(is_strict ? "may_beat<true>" : "may_beat<false>", {offered[r], worst})),
                   [&] { out_.line(mask, " |= ", bit(r.print()), ";"); });
    });
  }

  Expr bit(const Expr& position) const { return binary(mask_type_ == Scalar::U64 ? "1ULL" : "1U", "<<", position); }

  void insert_one(const Expr& candidates, const Array& keys, const Array& best, const Array& offered) {
    const Expr own = out_.declare(Scalar::I32, "own", call("highest_bit", {candidates}));
    const Index position = place_among_others(Index::counter(own.text, offered_));
    const Expr bid = out_.declare(
        Scalar::I32, "bid", conditional(binary(own, "<", "0"), "-1", plus((position * kWarpSize).print(), "lane")));
    const Expr winner = lanes_.extent == 1
                            ? bid
                            : out_.declare(Scalar::I32, "winner",
                                           call(cat("lanes_max<", lanes_.extent, ", ", lanes_.stride, ">"), {bid}));
    out_.guarded(both(binary(own, ">=", "0"), lanes_.extent == 1 ? Expr() : binary(bid, "==", winner)),
                 [&] { out_.line(candidates, " ^= ", bit(own), ";"); });
    Expr element = call(cat("element_at<", offered_, ">"), {offered.name(), own});
    if (lanes_.extent > 1) element = call("shuffle", {element, binary(winner, "&", "31")});
    element = out_.declare(list_->element(), "entering", element);
    const Expr key = conditional(binary(winner, "<", "0"), last_key(),
                                 key_of(element, binary(winner, ">>", "5"), 1 - merging_.sorted));
    out_.line(
        call(cat("insert_in_order<", held_, ", ", lanes_.extent > 1 ? lanes_.stride : 0, ">"),
             {keys.name(), best.name(), key, element, lanes_.extent > 1 ? binary(own_place(), "==", "0") : "true"}),
        ";");
  }

  void write_line(const Coordinates& line) {
    const std::string type = type_name(list_->element());
    const Array best(frame_, type, "list", held_), keys(frame_, key_type(), "keys", held_);
    const Array offered(frame_, type, "offered", offered_);
    frame_.repeat("i", held_, 1, [&](const Index& i) {
      const Index place = place_in_list(i);
      out_.line(best[i], " = ", frame_.element(list_, moved_to(line, axis_, place)), ";");
      const Expr key = key_of(best[i], place.print(), merging_.sorted);
      const bool is_padded = held_ * lanes_.extent > kept_;
      out_.line(keys[i], " = ",
                is_padded ? conditional(binary(place.print(), "<", number(kept_)), key, last_key()) : key, ";");
    });
    frame_.repeat("r", offered_, 1, [&](const Index& r) {
      out_.line(offered[r], " = ", frame_.element(others_, moved_to(line, axis_, place_among_others(r))), ";");
    });
    const Expr candidates = out_.name("candidates");
    mark(candidates, best, offered, /*is_strict=*/merging_.sorted == 0);
    const std::string round = out_.name("round");
    out_.block(
        cat("for (int ", round, " = 1; ", call("ballot", {binary(candidates, "!=", "0")}), " != 0; ++", round, ")"),
        [&] {
          insert_one(candidates, keys, best, offered);
          if (offered_ * lanes_.extent <= std::max<int64_t>(kept_, kFewestRounds)) return;
          out_.guarded(binary(binary(round, "%", number(std::max<int64_t>(kept_, kFewestRounds))), "==", "0"), [&] {
            out_.line("// The list may be new by now, and rule out most of the rest.");
            const Expr remaining = out_.name("remaining");
            mark(remaining, best, offered, /*is_strict=*/false);
            out_.line(candidates, " &= ", remaining, ";");
          });
        });
    out_.release(round);
    frame_.repeat("i", held_, 1, [&](const Index& i) {
      const Index reg = register_at(op_.result()->layout, moved_to(line, axis_, place_in_list(i)));
      for (const Value* result : op_.results()) {
        if (result->uses().empty()) continue;
        out_.line(frame_.variable(result)[reg], " = ", result->index() == 0 ? best[i] : call("position_of", {keys[i]}),
                  ";");
      }
    });
  }

  /// From one marking to the next.
  static constexpr int64_t kFewestRounds = 4;

  Frame& frame_;
  Writer& out_;
  const Op& op_;
  const Merging& merging_;
  const int axis_;
  const Value *list_, *others_;
  /// The length of the list, and what a thread has of a line of each tile.
  const int64_t kept_, held_, offered_;
  const Digit lanes_;
  const bool is_wide_;
  const Element mask_type_;
};

}  // namespace

void write_merge(Frame& frame, const Op& op) { MergeWriter(frame, op).write(); }

}  // namespace tile2cu::codegen
