// Each thread's share of a sum, and the array in which such shares wait for the end of a loop.
#include <llvm/ADT/STLExtras.h>

#include "codegen/ops/pairs.h"
#include "codegen/statements.h"

namespace tile2cu::codegen {
namespace {

const char* function_for(Term term) {
  switch (term) {
    case Term::Element:
      return "add_elements";
    case Term::Product:
      return "add_products";
    case Term::Distance:
      return "add_distances";
    default:
      return "add_squared_distances";
  }
}

class SumWriter {
 public:
  SumWriter(Frame& frame, const Op& op) : frame_(frame), op_(op), sum_(op.as<Summation>()) {
    Shape kept = sum_.shape, summed(kept.size(), 1);
    for (const int axis : sum_.axes) std::swap(kept[axis], summed[axis]);
    kept_ = sum_.layout.sliced(kept);
    summed_ = sum_.layout.sliced(summed);
    for (const int axis : sum_.axes) {
      if (is_narrow() && sum_.layout.run_length(axis) > 1) run_axis_ = axis;
    }
  }

  void write() {
    for (const Value* tile : is_narrow() ? op_.operands() : llvm::ArrayRef<Value*>()) hold(tile);
    const Value* result = op_.result();
    // Adding to -0 keeps the sign of any first term.
    const Expr zero = literal(result->element(), {.real = -0.0});
    if (kept_.registers() == 1) {
      frame_.declare_listed(result, [&](const Index& /*r*/) { return zero; });
      return add_terms(frame_.variable(result).name, 0);
    }
    const Variable totals = frame_.declare(result);
    frame_.repeat("r", totals.size, 1, [&](const Index& r) {
      frame_.out.line(totals[r], " = ", zero, ";");
      add_terms(totals[r], r);
    });
  }

 private:
  bool is_narrow() const { return op_.operand(0)->element().bytes() < 4; }
  int64_t run() const { return run_axis_ < 0 ? 1 : sum_.layout.run_length(run_axis_); }

  /// Finds or makes an array in which the runs of `tile` are neighbours.
  void hold(const Value* tile) {
    Shape shape = tile->type.is_scalar() ? Shape(sum_.shape.size(), 1) : tile->shape();
    if (run_axis_ >= 0) shape[run_axis_] = sum_.shape[run_axis_];
    Layout layout = sum_.layout.sliced(shape);
    if (tile->storage == Storage::Registers && (run_axis_ < 0 || tile->layout.run_length(run_axis_) % run() == 0))
      layout = tile->layout;
    const bool is_held = !arrays_.empty() && tile == op_.operand(0);
    arrays_.emplace_back(is_held ? arrays_.front().first : in_words(frame_, tile, layout, name_for(tile)), layout);
  }

  void add_terms(const Expr& total, const Index& r) {
    frame_.repeat("i|j|e", summed_.registers(), run(), [&](const Index& i) {
      Coordinates at = frame_.coordinates(kept_, r);
      const Coordinates along = frame_.coordinates(summed_, i);
      Expr inside, count;
      for (const int axis : sum_.axes) {
        at[axis] = along[axis];
        if (sum_.layout.extent(axis) == sum_.shape[axis]) continue;
        const Expr length = number(sum_.shape[axis]), position = at[axis].print();
        if (axis != run_axis_) {
          inside = both(inside, binary(position, "<", length));
        } else {
          count = at[axis].is_zero() ? length : binary(length, "-", position);
        }
      }
      frame_.out.guarded(inside, [&] {
        if (!is_narrow()) return frame_.out.line(total, " += ", frame_.element(op_.operand(0), at), ";");
        llvm::SmallVector<Expr, 4> arguments{total};
        for (const auto& [array, layout] : arrays_) arguments.push_back(array.address(register_at(layout, at)));
        if (!count.empty()) arguments.push_back(count);
        frame_.out.line(call(cat(function_for(sum_.term), "<", run(), ">"), arguments), ";");
      });
    });
  }

  Frame& frame_;
  const Op& op_;
  const Summation& sum_;
  /// The digits of the other axes, and those of the axes that are summed.
  Layout kept_, summed_;
  /// The axis along which narrow elements lie side by side in words, or -1.
  int run_axis_ = -1;
  llvm::SmallVector<std::pair<Variable, Layout>, 2> arrays_;
};

}  // namespace

void write_sum(Frame& frame, const Op& op) { SumWriter(frame, op).write(); }

void write_set_slice(Frame& frame, const Op& op) {
  const Variable whole = frame.initialize(op.result(), op.operand(0), op);
  const Layout& layout = op.result()->layout;
  const Layout slice = layout.without_digits(0);
  frame.repeat("r", slice.registers(), 1, [&](const Index& r) {
    Coordinates at = frame.coordinates(slice, r);
    const Expr value = frame.element(op.operand(1), Coordinates(llvm::drop_begin(at)));
    at[0] = frame.index(op.operand(2));
    frame.out.line(whole[register_at(layout, at)], " = ", value, ";");
  });
}

}  // namespace tile2cu::codegen
