// Sliding sums, minima and maxima. The window of result i of a run is the run's elements from i on, the elements that
// all its windows share, and the first i + 1 of those that enter.
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "codegen/ops/pairs.h"
#include "codegen/statements.h"

namespace tile2cu::codegen {
namespace {

/// The layout of the first elements of the runs, which lie in the lowest digit of `axis`, counted in runs.
Layout layout_of_runs(const Layout& layout, const Sliding& sliding) {
  auto axes = llvm::map_to_vector(llvm::seq(layout.rank()), [&](int axis) { return layout.digits(axis); });
  if (sliding.run > 1) axes[sliding.axis].front().extent /= sliding.run;
  return Layout(axes);
}

Expr combined(const Op& slide, const Expr& a, const Expr& b) {
  const Math math = slide.as<Sliding>().math;
  if (math == Math::Add) return binary(a, "+", b);
  return call(cat(name_of(math), is_paired(slide.result()) ? "_pairs" : ""), {a, b});
}

}  // namespace

void write_slide(Frame& frame, const Op& op) {
  const auto& sliding = op.as<Sliding>();
  const int64_t run = sliding.run;
  const Value* result = op.result();
  const Variable results = frame.declare(result);
  const Layout runs = layout_of_runs(result->layout, sliding);
  const auto write_run = [&](const Index& r) {
    const Coordinates first = frame.coordinates(runs, r);
    const auto at = [&](const Index& i) {
      Coordinates place = first;
      place[sliding.axis] = first[sliding.axis] * run + i;
      return place;
    };
    const auto target = [&](const Index& i) { return results[register_at(result->layout, at(i))]; };
    const auto start = [&](llvm::StringRef wish, const Expr& value) {
      const Expr name = frame.out.name(wish);
      frame.out.line(type_name(register_type(result)), " ", name, " = ", value, ";");
      return name;
    };
    const auto take_in = [&](const Expr& total, const Value* window, const Index& i) {
      frame.out.line(assignment(total, combined(op, total, frame.element(window, at(i))), true));
    };

    const Value *leaving = op.operands().front(), *entering = op.operands().back();
    const Expr ahead = start("ahead", frame.element(entering, at(0)));
    for (int64_t offset = run; offset < sliding.width - 1; offset += run) {
      frame.repeat("i|j|e", std::min(run, sliding.width - 1 - offset), 1,
                   [&](const Index& i) { take_in(ahead, op.operand(offset / run), i); });
    }
    frame.out.line(target(0), " = ", ahead, ";");
    frame.repeat(
        "i|j|e", run, 1,
        [&](const Index& i) {
          take_in(ahead, entering, i);
          frame.out.line(target(i), " = ", ahead, ";");
        },
        1);

    const Expr behind = start("behind", frame.element(leaving, at(run - 1)));
    const auto finish = [&](const Index& i) {
      frame.out.line(assignment(target(i), combined(op, target(i), behind), true));
    };
    finish(run - 1);
    if (run == 1) return;
    const std::string name = frame.out.name("i|j|e");
    frame.out.line("#pragma unroll");
    frame.out.block(cat("for (int ", name, " = ", run - 2, "; ", name, " >= 0; --", name, ")"), [&] {
      take_in(behind, leaving, Index::counter(name, run - 1));
      finish(Index::counter(name, run - 1));
    });
    frame.out.release(name);
  };
  frame.repeat("r", runs.registers(), 1, write_run);
}

}  // namespace tile2cu::codegen
