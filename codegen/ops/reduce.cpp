// Reductions and scans. The digits of the axis are combined one after another: in registers by a loop, across lanes by
// shuffles, across warps from the shared tile that an earlier operation has filled. A scan notes at each digit what
// comes before each of a thread's runs of neighbours, and goes through their elements once, at the end.
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "codegen/ops/combiner.h"
#include "codegen/statements.h"
#include "ir/analysis/signs.h"
#include "ir/builder.h"
#include "ir/reductions.h"

namespace tile2cu::codegen {
namespace {

using Variables = llvm::SmallVector<Variable, 2>;

Tuple at(const Variables& variables, const Index& index) {
  return llvm::map_to_vector<2>(variables, [&](const Variable& variable) { return variable[index]; });
}

class ReductionWriter {
 public:
  ReductionWriter(Frame& frame, const Op& op)
      : frame_(frame),
        out_(frame.out),
        op_(op),
        combination_(op.as<Reduction>()),
        layout_(combination_.layout),
        rest_(layout_.without_digits(combination_.axis)),
        count_(op.region().argument_count() / 2),
        shape_(combination_.shape.empty() ? op.operand(0)->shape() : combination_.shape),
        scans_(is_scan(op)),
        skips_padding_(needs_real_elements(op)),
        digits_(reduction_order(op)) {}

  void write() {
    run_end_ = end_of_registers(0);
    if (scans_ && run_end_ == digits_.size()) return scan_runs();
    done_ = combination_.resumes_at.value_or(0);
    end_ = done_ + combination_.resumes_at.has_value();
    while (end_ < digits_.size() && digits_[end_].digit.owner != Owner::Warp) ++end_;
    if (combination_.resumes_at) {
      for (const Value* before : op_.operands().take_back(scans_ ? count_ : 0))
        carries_.push_back(frame_.variable(before));
      combine_warps();
    } else {
      if (scans_) carries_ = declare_all("_before", run_end_);
      if (run_end_ > 0 || end_ == 0 || lanes_function().empty()) combine_registers(true);
    }
    while (done_ < end_) digits_[done_].digit.owner == Owner::Register ? combine_registers(false) : combine_lanes();
    if (scans_ && is_last()) return scan_runs();
    totals_.append(carries_);
    for (const auto [result, variable] : llvm::zip_equal(op_.results(), totals_)) frame_.bind(result, variable);
  }

 private:
  // Each part works on the digits from `done_` to `next`. The totals so far are held for each register of the other
  // axes
  // (`r`), and each value of the register digits that are still to come (`group`).

  bool is_last() const { return end_ == digits_.size(); }

  size_t end_of_registers(size_t first) const {
    while (first < digits_.size() && digits_[first].digit.owner == Owner::Register) ++first;
    return first;
  }

  /// How many totals a thread holds before the digit `next`.
  int64_t slots(size_t next) const { return registers(next, digits_.size()) * rest_.registers(); }

  int64_t registers(size_t first, size_t last) const {
    int64_t count = 1;
    for (size_t i = first; i < last; ++i)
      count *= digits_[i].digit.owner == Owner::Register ? digits_[i].digit.extent : 1;
    return count;
  }

  /// What the digits from `first` to `last` add to the coordinate, if `counter` counts those in registers.
  Index position(size_t first, size_t last, Index counter) const {
    Index sum;
    for (size_t i = first; i < last; ++i) {
      const auto& [digit, weight] = digits_[i];
      sum = sum + (digit.owner == Owner::Register ? counter % digit.extent : frame_.digit_value(digit, 0)) * weight;
      if (digit.owner == Owner::Register) counter = counter / digit.extent;
    }
    return sum;
  }

  Coordinates coordinates(const Index& r, const Index& along) const {
    Coordinates all = frame_.coordinates(rest_, r);
    all[combination_.axis] = along;
    return all;
  }

  /// Whether the function is to take in the part that starts at `along`. Padding lies at the end, so it changes a
  /// result only along the axis of a reduction.
  Expr has_elements(const Index& r, const Index& along) const {
    if (skips_padding_) return Frame::is_inside(layout_, shape_, coordinates(r, along));
    const int64_t length = shape_[combination_.axis];
    return scans_ || layout_.extent(combination_.axis) == length ? Expr() : binary(along.print(), "<", number(length));
  }

  /// The same of the total of the digits before `done_`. A scan has that only for whole parts, and needs no other.
  Expr has_total(const Index& r, const Index& along) const {
    return has_elements(r, scans_ && done_ > 0 ? along + (digits_[done_].weight - 1) : along);
  }

  void for_each_total(size_t next,
                      llvm::function_ref<void(const Index& r, const Index& group, const Index& slot)> body) {
    frame_.repeat("group", registers(next, digits_.size()), 1, [&](const Index& group) {
      frame_.repeat("r", rest_.registers(), 1, [&](const Index& r) { body(r, group, group * rest_.registers() + r); });
    });
  }

  Variables declare_all(const char* suffix, size_t next) {
    Variables variables;
    for (size_t i = 0; i < count_; ++i)
      variables.push_back(frame_.declare(op_.result(i)->element(), name_for(op_.result(i)) + suffix, slots(next)));
    return variables;
  }

  Variables declare_totals(size_t next) {
    const bool is_result = (!scans_ || !is_last()) && registers(next, end_) == 1;
    return declare_all(!is_result ? "_total" : is_last() ? "" : "_in_warp", next);
  }

  Tuple declare(llvm::StringRef wish, const Tuple& values, bool is_constant = true) {
    Tuple names;
    for (const auto [result, value] : llvm::zip(op_.results(), values)) {
      names.push_back(is_constant ? out_.declare(result->element(), wish, value) : Expr(out_.name(wish)));
      if (!is_constant) out_.line(type_name(result->element()), " ", names.back(), " = ", value, ";");
    }
    return names;
  }

  void copy(const Tuple& targets, const Tuple& values) {
    for (const auto [target, value] : llvm::zip(targets, values)) out_.line(target, " = ", value, ";");
  }

  void combine(const Expr& condition, const Tuple& targets, const Tuple& earlier, const Tuple& later) {
    out_.guarded(condition, [&] { write_combiner(frame_, op_, targets, earlier, later); });
  }

  Tuple elements(const Index& r, const Index& along) {
    return llvm::map_to_vector<2>(op_.operands().take_front(count_),
                                  [&](const Value* tile) { return frame_.element(tile, coordinates(r, along)); });
  }

  /// Puts `before` in front of the runs that the finished digits and `group` select.
  void prepend(const Tuple& before, const Index& r, const Index& group) {
    const int64_t count = registers(run_end_, done_);
    frame_.repeat("e", count, 1, [&](const Index& e) {
      const Tuple carry = at(carries_, (group * count + e) * rest_.registers() + r);
      const Index along = position(run_end_, done_, e);
      if (along.is_zero()) return copy(carry, before);
      const Expr is_real = has_elements(r, position(run_end_, digits_.size(), group * count + e));
      out_.if_else(
          binary(along.print(), ">", "0"), [&] { combine(is_real, carry, before, carry); },
          [&] { copy(carry, before); });
    });
  }

  void scan_runs() {
    Variables scanned;
    for (const Value* result : op_.results()) scanned.push_back(frame_.declare(result));
    for_each_total(run_end_, [&](const Index& r, const Index& group, const Index& slot) {
      const Index start = position(run_end_, digits_.size(), group);
      const auto target = [&](const Index& i) {
        return at(scanned, register_at(layout_, coordinates(r, start + position(0, run_end_, i))));
      };
      const bool is_single = registers(0, run_end_) == 1;
      const Tuple running = is_single ? target(0) : declare("so_far", elements(r, start), false);
      if (is_single) copy(running, elements(r, start));
      if (!start.is_zero())
        combine(both(binary(start.print(), ">", "0"), has_elements(r, start)), running, at(carries_, slot), running);
      if (!is_single) copy(target(0), running);
      frame_.repeat(
          "i|j|e", registers(0, run_end_), 1,
          [&](const Index& i) {
            const Index along = start + position(0, run_end_, i);
            combine(has_elements(r, along), running, running, elements(r, along));
            copy(target(i), running);
          },
          1);
    });
  }

  /// Null too if there is padding.
  const Op* plain_step() const { return has_elements(0, 0).empty() ? plain_step_of(op_) : nullptr; }

  /// Adding each pair of neighbours first halves the chain of a float sum. It would keep products out of FMAs.
  bool adds_pairs(int64_t count) const {
    const Op* step = plain_step();
    const Value* terms = op_.operand(0);
    while (terms->op() && is_view(*terms->op())) terms = terms->op()->operand(0);
    return step && step->is(Math::Add) && terms->element().is_floating() && count > 2 && digits_[0].digit.extent == 2 &&
           !defined_by(terms, Math::Mul);
  }

  void combine_registers(bool is_first) {
    const size_t next = end_of_registers(done_);
    const int64_t count = registers(done_, next), step = is_first && adds_pairs(count) ? 2 : 1;
    const Variables totals = declare_totals(next);
    for_each_total(next, [&](const Index& r, const Index& group, const Index& slot) {
      const auto along = [&](const Index& i) {
        return position(done_, next, i) + position(next, digits_.size(), group);
      };
      const auto part = [&](const Index& i) {
        if (step == 2) return Tuple{binary(elements(r, along(i))[0], "+", elements(r, along(i + 1))[0])};
        return is_first ? elements(r, along(i)) : at(totals_, (group * count + i) * rest_.registers() + r);
      };
      const Tuple total = at(totals, slot);
      copy(total, part(0));
      frame_.repeat(
          "i|j|e", count, step,
          [&](const Index& i) {
            if (scans_ && !is_first) prepend(total, r, group * count + i);
            out_.guarded(has_total(r, along(i)), [&] { combine({}, total, total, part(i)); });
          },
          step);
    });
    totals_ = totals;
    done_ = next;
  }

  static Tuple shuffled(llvm::StringRef function, const Tuple& values, const Expr& argument) {
    return llvm::map_to_vector<2>(values, [&](const Expr& value) { return call(function, {value, argument}); });
  }

  void for_each_distance(const Digit& digit, llvm::function_ref<void(const Expr&)> body) {
    if (digit.extent == 2) return body(number(digit.stride));
    const std::string name = out_.name("distance");
    out_.line("#pragma unroll");
    out_.block(cat("for (int ", name, " = ", digit.stride, "; ", name, " < ", digit.stride * digit.extent, "; ", name,
                   " *= 2)"),
               [&] { body(name); });
    out_.release(name);
  }

  void scan_lanes(const Tuple& values, const Digit& digit, const Expr& offset, const Expr& is_real = {}) {
    for_each_distance(digit, [&](const Expr& distance) {
      const Tuple lower = declare("lower", shuffled("shuffle_up", values, distance));
      combine(both(binary(offset, ">=", distance), is_real), values, lower, values);
    });
  }

  const char* step_word() const {
    return plain_step()->is(Math::Add) ? "sum" : plain_step()->is(Math::Max) ? "max" : "min";
  }

  /// For a reduction that is only the "or" or the "and" of truth values; else null.
  const char* vote_function() const {
    const Op* step = scans_ || !has_elements(0, 0).empty() ? nullptr : sole_step_of(op_);
    if (!step || !step->result()->element().is_bool()) return nullptr;
    return step->is(Math::Or) ? "warp_any" : step->is(Math::And) ? "warp_all" : nullptr;
  }

  /// The runtime's function that reduces over the next digit, which is one of lanes; empty if there is none.
  std::string lanes_function(bool takes_all_totals = false) const {
    const Digit& digit = digits_[done_].digit;
    if (const char* vote = vote_function(); vote && digit.extent == kWarpSize && !takes_all_totals) return vote;
    if (!plain_step()) return {};
    const char* what = step_word();
    if (digit.extent == kWarpSize && !takes_all_totals) return cat("warp_", what);
    if (digit.extent == 4 && digit.stride == 1) return cat("quad_", what);
    return cat("lanes_", what, takes_all_totals ? "_of_each<" : "<", digit.extent,
               digit.stride > 1 ? cat(", ", digit.stride) : "", ">");
  }

  void combine_lanes() {
    const auto [digit, weight] = digits_[done_];
    const Index lane = frame_.digit_value(digit, 0);
    const Expr offset = (lane * digit.stride).print();
    const std::string function = lanes_function();
    const bool is_first = totals_.empty();
    if (is_first) totals_ = declare_totals(done_ + 1);
    if (plain_step() && transposes_totals(op_, digit, slots(done_ + 1))) return transpose_lanes(is_first);
    for_each_total(done_ + 1, [&](const Index& r, const Index& group, const Index& slot) {
      const Tuple total = at(totals_, slot);
      const Index above = position(done_ + 1, digits_.size(), group);
      if (!function.empty())
        return copy(total, {call(function, is_first ? elements(r, above + lane * weight) : total)});
      if (!scans_)
        return for_each_distance(digit, [&](const Expr& distance) { reduce_pair(total, r, offset, distance, above); });
      scan_lanes(total, digit, offset, has_total(r, above + lane * weight));
      // What the first lane is given counts for nothing, unless it has a prefix already.
      const Tuple before = declare("before", shuffled("shuffle_up", total, number(digit.stride)));
      out_.guarded(done_ == run_end_ ? Expr() : binary(lane.print(), ">", "0"), [&] { prepend(before, r, group); });
      const int64_t last = (digit.extent - 1) * digit.stride;
      if (done_ + 1 < digits_.size())
        copy(total,
             shuffled("shuffle", total, last == kWarpSize - 1 ? number(last) : binary("lane", "|", number(last))));
    });
    ++done_;
  }

  void transpose_lanes(bool is_first) {
    const Index along = frame_.digit_value(digits_[done_].digit, 0) * digits_[done_].weight;
    if (is_first) {
      for_each_total(done_ + 1, [&](const Index& r, const Index& group, const Index& slot) {
        copy(at(totals_, slot), elements(r, position(done_ + 1, digits_.size(), group) + along));
      });
    }
    out_.line(call(lanes_function(true), {totals_[0].name}), ";");
    ++done_;
  }

  /// Both lanes of a pair end up with the same total.
  void reduce_pair(const Tuple& total, const Index& r, const Expr& offset, const Expr& distance, const Index& above) {
    const auto [digit, weight] = digits_[done_];
    const Tuple exchanged = shuffled("shuffle_xor", total, distance);
    if (combination_.commutative && has_elements(r, 0).empty()) return combine({}, total, total, exchanged);
    const Tuple other = declare("other", exchanged);
    const Expr is_upper = out_.declare(Scalar::Bool, "is_upper", binary(binary("lane", "&", distance), "!=", "0"));
    Tuple lower, upper;
    for (const auto [mine, theirs] : llvm::zip(total, other)) {
      lower.push_back(conditional(is_upper, theirs, mine));
      upper.push_back(conditional(is_upper, mine, theirs));
    }
    upper = declare("upper", upper);
    copy(total, lower);
    const Expr start = binary(binary(binary(offset, "|", distance), "/", distance), "*", distance);
    const Index along =
        above + Index::opaque(digit.stride == 1 ? start : binary(start, "/", number(digit.stride))) * weight;
    combine(has_elements(r, along), total, total, upper);
  }

  /// The totals that the step before has left in shared memory.
  Tuple cells(const Index& slot, const Index& column) {
    return llvm::map_to_vector<2>(shared_totals_of(op_),
                                  [&](const Value* shared) { return frame_.element(shared, {slot, column}); });
  }

  void combine_warps() {
    const Layout lanes(llvm::ArrayRef<Layout::Digits>{lanes_with_own_totals(op_, done_)});
    const int warps = frame_.team.warps;
    const bool fills_lanes = lanes.extent(0) == 1 && digits_[done_].digit.extent == warps && warps >= 4 &&
                             kWarpSize % warps == 0 && slots(done_) % (kWarpSize / warps) == 0;
    const bool scans_in_lanes = scans_ && fills_lanes && !skips_padding_;
    if (!scans_in_lanes || done_ + 1 < digits_.size()) totals_ = declare_totals(done_ + 1);
    // With fewer warps, a thread reads all their totals as fast as its warp would exchange them.
    constexpr int kManyWarps = 16, kManyVoters = 4;
    const bool is_faster_in_lanes = plain_step() ? warps >= kManyWarps : vote_function() && warps >= kManyVoters;
    if (scans_in_lanes) {
      scan_cells_in_lanes();
    } else if (is_faster_in_lanes && lanes.extent(0) == 1 && digits_[done_].digit.extent == warps &&
               kWarpSize % warps == 0 && done_ + 1 == digits_.size()) {
      reduce_cells_in_lanes();
    } else {
      combine_cells(lanes);
    }
    ++done_;
  }

  void reduce_cells_in_lanes() {
    const int warps = frame_.team.warps;
    const std::string function = vote_function()      ? vote_function()
                                 : warps == kWarpSize ? cat("warp_", step_word())
                                                      : cat("lanes_", step_word(), "<", warps, ">");
    frame_.repeat("s|slot", slots(done_), 1, [&](const Index& slot) {
      copy(at(totals_, slot), {call(function, cells(slot, frame_.thread() % warps))});
    });
  }

  /// Each lane takes one warp's total, so that one scan by shuffles serves several slots.
  void scan_cells_in_lanes() {
    const int64_t warps = frame_.team.warps, at_once = kWarpSize / warps;
    const Index lane = frame_.thread() % kWarpSize, warp = frame_.thread() / kWarpSize;
    frame_.repeat("first", slots(done_), at_once, [&](const Index& first) {
      const Tuple upto = declare("up_to_warp", cells(first + lane / warps, lane % warps), false);
      scan_lanes(upto, {Owner::Lane, warps, 1}, (lane % warps).print());
      frame_.repeat("s|slot", at_once, 1, [&](const Index& s) {
        const Index slot = first + s;
        const Tuple before = declare("before", shuffled("shuffle", upto, (s * warps + warp + -1).print()));
        out_.guarded("warp > 0", [&] { prepend(before, slot % rest_.registers(), slot / rest_.registers()); });
        if (done_ + 1 < digits_.size())
          copy(at(totals_, slot), shuffled("shuffle", upto, (s * warps + (warps - 1)).print()));
      });
    });
  }

  /// The layout repeats over the warps. Where the last repeat is cut short, its warps stand in for the first one's.
  Index warp_with_partners() const {
    int64_t period = 1;
    for (int axis = 0; axis < combination_.layout.rank(); ++axis) {
      for (const Digit& digit : combination_.layout.digits(axis))
        period = std::max(period, digit.owner == Owner::Warp ? digit.stride * digit.extent : 1);
    }
    const Index warp = frame_.thread() / kWarpSize;
    return frame_.team.warps % period == 0 ? warp : warp % period;
  }

  void combine_cells(const Layout& lanes) {
    const auto cell = [&](const Index& slot, const Index& of_warp) {
      return cells(slot, of_warp * lanes.extent(0) + frame_.coordinates(lanes, 0)[0]);
    };
    const auto [digit, weight] = digits_[done_];
    const Index warp = warp_with_partners();
    const Index first_warp = warp % digit.stride + warp / (digit.stride * digit.extent) * (digit.stride * digit.extent);
    const Expr own = frame_.digit_value(digit, 0).print();
    for_each_total(done_ + 1, [&](const Index& r, const Index& group, const Index& slot) {
      const Tuple total = at(totals_, slot);
      const Index above = position(done_ + 1, digits_.size(), group);
      copy(total, cell(slot, first_warp));
      const Tuple before = scans_ ? declare("before", total, false) : Tuple();
      frame_.repeat(
          "w", digit.extent, 1,
          [&](const Index& w) {
            if (scans_) out_.guarded(binary(w.print(), "==", own), [&] { copy(before, total); });
            combine(has_total(r, above + w * weight), total, total, cell(slot, first_warp + w * digit.stride));
          },
          1);
      if (scans_) out_.guarded(binary(own, ">", "0"), [&] { prepend(before, r, group); });
    });
  }

  Frame& frame_;
  Writer& out_;
  const Op& op_;
  const Reduction& combination_;
  const Layout& layout_;
  const Layout rest_;
  /// Of the tiles that are combined.
  const size_t count_;
  const Shape shape_;
  const bool scans_, skips_padding_;
  const llvm::SmallVector<WeightedDigit, 4> digits_;
  /// The digits before `run_end_` count the neighbours in one thread.
  size_t run_end_ = 0;
  /// The digits that have been combined, and those that will be when the operation ends.
  size_t done_ = 0, end_ = 0;
  Variables totals_, carries_;
};

}  // namespace

void write_reduction(Frame& frame, const Op& op) { ReductionWriter(frame, op).write(); }

}  // namespace tile2cu::codegen
