// Prepares shifted windows. A halo tile that is only widened to another type stays narrow, and its windows are widened
// instead. The loops that move a window are unrolled, innermost first and short of the instruction cache, so that equal
// reads of overlapping windows merge.
//
//   %halo: f32[514] = convert %bytes               for unroll=0 ... (%dx) {
//   for ... (%dx) {                          ->      %narrow: u8[512] = window %bytes, %dx
//     %x: f32[512] = window %halo, %dx               %x: f32[512] = convert %narrow
#include "transforms/layout/windows.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "transforms/cost/parameters.h"
#include "transforms/layout/chains.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

void convert_after(Op& window) {
  Value *narrow = stored_form(window.operand(0)), *wide = window.result();
  if (narrow == window.operand(0)) return;
  const Op* conversion = window.operand(0)->op();
  if (narrow->name.empty()) narrow->name = conversion->result()->name;
  Builder builder(&window);
  Value* part = builder.window(narrow, wide->shape(), window.operands().drop_front(), window.as<Steps>().steps);
  Value* converted = builder.elementwise(conversion->as<Arithmetic>(), {part}, wide->element());
  converted->name = wide->name;
  wide->replace_uses_with(converted);
}

struct Code {
  /// An estimate for one thread.
  int64_t instructions = 0;
  bool has_window = false;
  /// No loop in it is left rolled.
  bool is_straight = true;
};

Code unroll_in(const Block& block, int threads);

Code unroll(Op& loop, int threads) {
  Code body = unroll_in(loop.region(), threads);
  const auto trips = trip_count(loop);
  std::optional<int>& factor = loop.as<LoopHints>().unroll;
  if (!factor && trips && body.has_window && body.is_straight) {
    const int64_t most = kMostUnrolledInstructions / std::max<int64_t>(body.instructions, 1);
    int64_t divisor = std::clamp<int64_t>(most, 1, *trips);
    while (*trips % divisor != 0) --divisor;
    // What a factor leaves over is a second copy of the code.
    factor = divisor == *trips ? 0 : static_cast<int>(std::max(divisor, most / 2));
  }
  body.is_straight &= factor == 0 && trips;
  body.instructions *= body.is_straight ? *trips : std::max(factor.value_or(1), 1);
  return body;
}

Code unroll_in(const Block& block, int threads) {
  constexpr int kProductInstructions = 64;
  Code code;
  for (Op* op : block.ops()) {
    code.has_window |= is_shifted_window(*op);
    // A multiplication mostly fuses with an addition, and conversions merge as the reads do.
    const bool counts = (op->is(OpKind::Elementwise) && !op->is(Math::Mul) && !op->is(Math::Convert)) || is_access(*op);
    if (counts && op->result_count()) code.instructions += op->result()->type.size() / threads;
    if (op->is(OpKind::Reduce) || op->is(OpKind::Scan)) code.instructions += op->operand(0)->type.size() / threads;
    if (op->is(OpKind::Sum)) code.instructions += product(op->as<Summation>().shape) / threads;
    if (op->is(OpKind::Slide)) code.instructions += 3 * op->result()->type.size() / threads;
    if (op->is(OpKind::Mma)) code.instructions += kProductInstructions;
    for (const auto& region : op->regions()) {
      const int own = op->is(OpKind::Role) ? op->as<RoleAttributes>().warps * kWarpSize : threads;
      const Code inner = op->is(OpKind::For) ? unroll(*op, threads) : unroll_in(*region, own);
      code.instructions += inner.instructions;
      code.has_window |= inner.has_window;
      code.is_straight &= inner.is_straight && !op->is(OpKind::Loop);
    }
  }
  return code;
}

}  // namespace

void prepare_windows(Kernel& kernel, const Plan& /*plan*/) {
  for (Op* window : collect(kernel.body, OpKind::Window)) {
    if (is_shifted_window(*window)) convert_after(*window);
  }
  remove_dead_code(kernel.body);
  unroll_in(kernel.body, kernel.schedule.threads());
}

}  // namespace tile2cu::transforms
