#include "transforms/cost/reductions.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <cmath>

#include "ir/analysis/signs.h"
#include "ir/reductions.h"

namespace tile2cu::transforms {

Work reduction_work(const Op& op, const Layout& layout) {
  const auto& reduction = op.as<Reduction>();
  const bool scans = is_scan(op), is_unordered = !scans && reduction.commutative;
  Work step, move;
  walk(op.region(), [&](const Op& inner) { step.instructions += inner.is(OpKind::Elementwise); });
  for (const Value* result : op.region().yield()->operands())
    move += Work{.instructions = 1, .shared_cycles = 1} * (result->element().bytes() > 4 ? 2 : 1);
  const Element element = op.result()->element();
  const bool has_redux = !scans && element.is_integer() && element.bytes() == 4 && sole_step_of(op);

  Layout::Digits digits = layout.digits(reduction.axis);
  if (is_unordered)
    llvm::sort(digits, [](const Digit& a, const Digit& b) {
      return std::pair(a.owner, a.stride) < std::pair(b.owner, b.stride);
    });
  auto totals = static_cast<double>(layout.registers());
  // A scan goes through its elements once more, unless it ends within the thread.
  const bool leaves_thread = layout.extent(reduction.axis) > layout.extent(reduction.axis, Owner::Register);
  Work work = step * (scans && leaves_thread ? totals : 0);
  for (const Digit& digit : digits) {
    const auto extent = static_cast<double>(digit.extent);
    if (digit.owner == Owner::Register) {
      work += step * (totals - totals / extent);
      totals /= extent;
    } else if (digit.owner == Owner::Lane && transposes_totals(op, digit, static_cast<int64_t>(totals))) {
      work += (move * 2 + step + Work{.instructions = 2}) * totals;
    } else if (digit.owner == Owner::Lane) {
      const double rounds = has_redux && digit.extent == kWarpSize ? 1 : llvm::Log2_64(digit.extent);
      // A scan also fetches what comes before the lane, and the total.
      work += (move + step * (is_unordered ? 1 : 2)) * totals * (scans ? rounds + 2 : rounds);
    } else {
      work += (move + (move + step) * extent) * totals + Work{.barriers = 2};
    }
  }
  return work;
}

Work thread_sum_work(const Op& op, const Layout& layout) {
  const auto& sum = op.as<Summation>();
  const int bytes = std::max(op.operands().front()->element().bytes(), op.operands().back()->element().bytes());
  int64_t run = 1;
  for (const int axis : sum.axes) run = std::max(run, layout.run_length(axis));
  const int64_t at_once = bytes >= 4 || (bytes == 2 && sum.term == Term::Distance) ? 1 : 4 / bytes;
  // Elements that are not neighbours in a word have to be cut out of theirs.
  const int64_t runs = layout.registers() / run;
  const auto steps = static_cast<double>(runs * llvm::divideCeilSigned(run, at_once));
  const double each = 1.0 + (sum.term == Term::SquaredDistance) + (run < at_once ? op.operands().size() : 0);
  return {.instructions = steps * each};
}

Work joint_sum_work(const Op& op, const Layout& layout) {
  constexpr double kTotalsInVector = 4;
  double lanes = 1, warps = 1;
  for (const int axis : op.as<Summation>().axes) {
    lanes *= static_cast<double>(layout.extent(axis, Owner::Lane));
    warps *= static_cast<double>(layout.extent(axis, Owner::Warp));
  }
  const Work round{.instructions = 2, .shared_cycles = 1};
  const double rounds = (lanes == kWarpSize && op.result()->element().bytes() == 4 ? 1 : std::log2(lanes)) +
                        (warps > 1 ? 1 + warps / kTotalsInVector : 0);
  return round * rounds * static_cast<double>(layout.sliced(op.result()->shape()).registers()) +
         Work{.barriers = warps > 1 ? 2.0 : 0};
}

}  // namespace tile2cu::transforms
