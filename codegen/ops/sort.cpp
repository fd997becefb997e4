// Sorts and selections: elements become keys, a network orders those, and they become elements again. Where positions
// are wanted a key carries its own, which breaks ties and leads back to the element in shared memory.
#include "ir/sorting.h"

#include <llvm/Support/MathExtras.h>

#include <numeric>

#include "codegen/ops/lines.h"
#include "codegen/ops/network.h"
#include "codegen/statements.h"

namespace tile2cu::codegen {
namespace {

class SortWriter {
 public:
  SortWriter(Frame& frame, const Op& op)
      : frame_(frame),
        out_(frame.out),
        op_(op),
        ordering_(op.as<Ordering>()),
        axis_(ordering_.axis),
        tile_(op.operand(0)),
        length_(tile_->shape()[axis_]),
        layout_(ordering_.layout),
        lines_(layout_.without_digits(axis_)),
        element_name_(type_name(tile_->element())) {
    const auto parts = key_parts(op);
    network_.keys.size = layout_.extent(axis_, Owner::Register);
    network_.type = parts.size() == 1 ? type_name(parts[0]) : "KeyAndPosition";
    network_.threads = layout_.extent(axis_) / network_.keys.size;
    network_.kept = op.result()->layout.extent(axis_);
    for (const Value* shared : op.operands().drop_front()) network_.exchange.push_back(&buffer_of(shared));
    network_.is_owner = frame.is_owner(layout_);
  }

  void write() {
    for (const Value* result : op_.results()) {
      if (!result->uses().empty()) frame_.declare(result);
    }
    constexpr int64_t kMostUnrolled = 128;
    frame_.repeat(
        "line", lines_.registers(), 1,
        [&](const Index& line) {
          line_ = frame_.coordinates(lines_, line);
          network_.keys.name = out_.name("key|keys");
          out_.line(network_.type, " ", network_.keys.name,
                    network_.keys.size > 1 ? cat("[", network_.keys.size, "]") : "", ";");
          gives_positions(op_) ? sort_with_positions(line) : sort_elements(line);
        },
        0, layout_.registers() > kMostUnrolled);
  }

 private:
  /// The position along the axis of a thread's key `r`.
  Index along(const Index& r) const { return position_in_line(frame_, layout_, axis_, r); }
  Coordinates at(const Index& position) const { return moved_to(line_, axis_, position); }

  /// The network sorts upward.
  Expr directed(const Expr& key) const { return ordering_.descending ? unary("~", key) : key; }

  Expr or_padding(const Index& position, const Expr& value, const Expr& padding) const {
    if (layout_.extent(axis_) == length_) return value;
    return conditional(binary(position.print(), "<", number(length_)), value, padding);
  }

  void for_each_key(llvm::function_ref<void(const Index&)> body) { frame_.repeat("r", network_.keys.size, 1, body); }

  void set_result(unsigned index, const Index& line, const Index& r, const Expr& value) {
    const Value* result = op_.result(index);
    if (!result->uses().empty()) out_.line(frame_.variable(result)[line * network_.held() + r], " = ", value, ";");
  }

  void sort_elements(const Index& line) {
    const Expr last = cat("~", network_.type, "{0}");
    for_each_key([&](const Index& r) {
      const Expr key = directed(call("sort_key", {frame_.element(tile_, at(along(r)))}));
      out_.line(network_.keys[r], " = ", or_padding(along(r), key, last), ";");
    });
    write_network(frame_, network_);
    for_each_key([&](const Index& r) {
      set_result(0, line, r, call(cat("from_sort_key<", element_name_, ">"), {directed(network_.keys[r])}));
    });
  }

  Expr with_position(const Expr& key, const Expr& position) const {
    return call(cat("with_position<", network_.type, ">"), {key, position});
  }

  Expr key_of(const Expr& element) const { return directed(call("rank_key", {element})); }

  /// Lines that are padding read the last one, to stay in the buffer.
  void clamp_line() {
    for (int axis = 0; axis < lines_.rank(); ++axis) {
      const int64_t length = tile_->shape()[axis];
      if (lines_.extent(axis) <= length) continue;
      const Expr clamped = call("min<int>", {line_[axis].print(), number(length - 1)});
      line_[axis] = Index::opaque(out_.declare(Scalar::I32, "own_line", clamped));
    }
  }

  void sort_with_positions(const Index& line) {
    clamp_line();
    if (layout_.extent(axis_) < length_) {
      select_in_rounds();
    } else {
      const Expr last = cat("~", tile_->element().bytes() == 8 ? "uint64_t" : "uint32_t", "{0}");
      for_each_key([&](const Index& r) {
        const Expr key = or_padding(along(r), key_of(frame_.element(tile_, at(along(r)))), last);
        out_.line(network_.keys[r], " = ", with_position(key, along(r).print()), ";");
      });
      write_network(frame_, network_);
    }
    frame_.repeat("r", network_.held(), 1, [&](const Index& r) {
      Expr position = call("position_of", {network_.keys[r]});
      set_result(1, line, r, position);
      if (network_.kept > length_) position = call("min<int>", {position, number(length_ - 1)});
      set_result(0, line, r, frame_.element(tile_, at(Index::opaque(position))));
    });
  }

  /// A group's key has its largest element and its first position. One that starts beyond the line comes last.
  void select_in_rounds() {
    const SelectionRounds narrowing = selection_rounds_of(length_, layout_.extent(axis_), network_.kept);
    out_.line(network_.kept == 1 ? "// The largest lies in the group with the largest maximum. Each round cuts that"
                                 : cat("// The ", network_.kept, " largest lie in the ", network_.kept,
                                       " groups with the largest maxima. Each round cuts those"),
              " into ", narrowing.parts, " parts.");
    const Variable start = frame_.declare(Scalar::I32, "start", network_.keys.size);
    for_each_key([&](const Index& r) { out_.line(start[r], " = ", (along(r) * narrowing.first_length).print(), ";"); });
    const int64_t vector = std::gcd(std::gcd(length_, buffer_of(tile_).columns()), 16 / tile_->element().bytes());
    frame_.repeat("round", narrowing.rounds, 1, [&](const Index& round) {
      const Expr shrunk =
          binary(number(narrowing.first_length), ">>", (round * llvm::Log2_64(narrowing.parts)).print());
      const Expr length = out_.declare(Scalar::I32, "length|group_length", call("max<int>", {shrunk, "1"}));
      for_each_key([&](const Index& r) {
        const Expr largest = call(cat("largest_of<", vector, ">"),
                                  {frame_.place(tile_, at(0)).call("at"), start[r], length, number(length_), "lane"});
        out_.line(network_.keys[r], " = ", with_position(key_of(largest), start[r]), ";");
      });
      write_network(frame_, network_);
      cut_groups(start, length, narrowing.parts);
    });
  }

  /// The network leaves as many copies of the chosen groups as they have parts, so no thread needs another's.
  void cut_groups(const Variable& start, const Expr& length, int64_t parts) {
    const int64_t held = network_.held();
    const Index copy = frame_.thread() % network_.threads / network_.span();
    const Expr step = call("max<int>", {binary(length, "/", number(parts)), "1"});
    frame_.repeat("r", start.size, 1, [&](const Index& r) {
      const Index part = copy * (start.size / held) + r / held;
      const Expr offset = binary(part.print(), "*", step);
      const Expr first = plus(call("position_of", {network_.keys[r % held]}), offset);
      out_.line(start[r], " = ", conditional(binary(part.print(), "<", length), first, number(length_)), ";");
    });
  }

  Frame& frame_;
  Writer& out_;
  const Op& op_;
  const Ordering& ordering_;
  const int axis_;
  const Value* tile_;
  const int64_t length_;
  const Layout& layout_;
  const Layout lines_;
  const std::string element_name_;
  Network network_;
  /// The coordinates of the line at hand.
  Coordinates line_;
};

}  // namespace

void write_sort(Frame& frame, const Op& op) { SortWriter(frame, op).write(); }

}  // namespace tile2cu::codegen
