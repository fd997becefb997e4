// Keeps long sums of fp8 products accurate. Tensor cores add these with as few as 14 bits and cut off the rest, so the
// error would grow with the sum. Each run of 128 terms starts from zero instead, and is then added in `float`.
//
// The partial sums need registers of their own, so wgmma makes them for as many columns at a time as fit.
//
//   mma atom=wgmma.fp8 %a, %b, %sum      becomes      mma atom=wgmma.fp8 partial_columns=128 %a, %b, %sum
#include <llvm/ADT/STLExtras.h>

#include "ir/roles.h"
#include "transforms/cost/budget.h"
#include "transforms/layout/select_mma.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

void size_partial_sums(Kernel& kernel, const Plan& /*plan*/) {
  const std::vector<Op*> products = collect(kernel.body, OpKind::Mma);
  if (kernel.hint(kFastAccumulationHint) == 1 &&
      llvm::none_of(products, [](const Op* op) { return is_long_fp8_sum(*op); }))
    reject_hint(kernel, kFastAccumulationHint, "the kernel has no long sum of fp8 products");
  for (Op* op : products) {
    auto& product = op->as<MmaAttributes>();
    if (!is_on_tensor_cores(*op) || !needs_partial_sums(kernel, *op)) continue;
    product.partial_columns = product.atom->n;
    if (product.atom->widest_n == product.atom->n) continue;
    const Op* role = role_of(*op);
    const int warps = warps_at(kernel, *op);
    const int room =
        registers_for_products(kernel, *op, warps) -
        accumulator_registers(kernel, role ? role->region() : kernel.body, warps, /*with_partial_sums=*/false);
    const int64_t columns = op->result()->shape()[1] / product.column_warps;
    for (int64_t part = product.atom->n; part <= columns && part / 2 <= std::max(room, kNarrowestPartialSum);
         part += product.atom->n) {
      if (columns % part == 0) product.partial_columns = part;
    }
  }
}

}  // namespace tile2cu::transforms
