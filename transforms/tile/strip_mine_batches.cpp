// Tensor cores make one product at a time. Where they could make those of a batch, and nothing mixes its members, the
// code around it becomes a loop over them.
//
//   %c: f32[4x64x64] = mma %a, %b, %zero        for 0, 4, 1 (%part) { %c: f32[1x64x64] = mma ... }
#include "transforms/layout/select_mma.h"
#include "transforms/passes.h"
#include "transforms/tile/strip_mine.h"

namespace tile2cu::transforms {

void strip_mine_batches(Kernel& kernel, const Plan& plan) {
  for (Op* product : collect(kernel.body, OpKind::Mma)) {
    if (!plan.use_workspace && is_batch(*product) && !member_obstacle(kernel, *product))
      cut_into_parts(kernel, product->result(), 0, product->result()->shape()[0]);
  }
}

}  // namespace tile2cu::transforms
