#include "transforms/cost/reductions.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include "ir/analysis/signs.h"

namespace tile2cu::transforms {

Work reduction_work(const Op& op, const Layout& layout) {
  const auto& reduction = op.as<Reduction>();
  const bool scans = is_scan(op), is_unordered = !scans && reduction.commutative;
  Work step, move;
  walk(op.region(), [&](const Op& inner) { step.instructions += inner.is(OpKind::Elementwise); });
  for (const Value* result : op.region().yield()->operands())
    move += Work{.instructions = 1, .shared_cycles = 1} * (result->element().bytes() > 4 ? 2 : 1);
  const Element element = op.result()->element();
  const bool has_warp_instruction = !scans && element.is_integer() && element.bytes() == 4 && sole_step_of(op);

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
    } else if (digit.owner == Owner::Lane) {
      const double rounds = has_warp_instruction && digit.extent == kWarpSize ? 1 : llvm::Log2_64(digit.extent);
      // A scan also fetches what comes before the lane, and the total.
      work += (move + step * (is_unordered ? 1 : 2)) * totals * (scans ? rounds + 2 : rounds);
    } else {
      work += (move + (move + step) * extent) * totals + Work{.barriers = 2};
    }
  }
  return work;
}

}  // namespace tile2cu::transforms
