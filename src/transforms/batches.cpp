// Tensor cores make one product at a time. Where they could make those of a batch, and nothing mixes its members, the
// code around it becomes a loop over them.
#include "transforms/passes.h"
#include "transforms/support/cuts.h"
#include "transforms/support/tensor_cores.h"

namespace tile2cu::transforms {

void split_batches(Kernel& kernel, const Attempt& attempt) {
  for (Op* product : collect(kernel.body, OpKind::Mma)) {
    if (!attempt.use_workspace && is_batch(*product) && !member_obstacle(*product))
      cut_into_parts(kernel, product->result(), 0, product->result()->shape()[0]);
  }
}

}  // namespace tile2cu::transforms
