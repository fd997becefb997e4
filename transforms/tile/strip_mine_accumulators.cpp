// Computes sums that outgrow the registers in parts. If everything that is made from a product treats its rows (or its
// columns) independently, that code becomes a loop over bands of them; the other operand is loaded again for each band.
//
//   %c: f32[256x256] = mma %a, %b, %zero        for 0, 2, 1 (%part) { %c: f32[128x256] = mma ... }
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>

#include "transforms/cost/budget.h"
#include "transforms/passes.h"
#include "transforms/tile/strip_mine.h"

namespace tile2cu::transforms {

void strip_mine_accumulators(Kernel& kernel, const Plan& /*plan*/) {
  constexpr int kWarps = 8, kAvailable = 232, kShortestPart = 64;
  if (accumulator_registers(kernel, kernel.body, kWarps) <= kAvailable) return;
  const std::vector<Op*> products = collect(kernel.body, OpKind::Mma);
  Value* sum = (*llvm::max_element(products, [](const Op* a, const Op* b) {
                 return a->result()->type.size() < b->result()->type.size();
               }))->result();
  auto axes = llvm::to_vector(llvm::seq(sum->type.rank()));
  llvm::sort(axes, [&](int a, int b) { return std::pair(-sum->shape()[a], a) < std::pair(-sum->shape()[b], b); });
  for (const int axis : axes) {
    const int64_t whole = sum->shape()[axis];
    for (int parts = 2; whole / parts >= kShortestPart; ++parts) {
      if (whole % (int64_t{parts} * kShortestPart) != 0 ||
          accumulator_registers(kernel, kernel.body, kWarps * parts) > kAvailable)
        continue;
      if (cut_into_parts(kernel, sum, axis, parts)) return;
      break;
    }
  }
}

}  // namespace tile2cu::transforms
