// Records the fast paths whose loss shows only in the finished schedule. Changes no operation, and assumes nothing.
#include <llvm/ADT/bit.h>

#include "transforms/cost/budget.h"
#include "transforms/layout/vectors.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

void add_late_remarks(Kernel& kernel, const Plan& plan) {
  if (plan.use_workspace) remark(kernel, kernel.signature.location, kSharedMemory, lack_of_shared_memory());
  reject_idle_stages(kernel, plan);
  Assumptions facts(kernel, plan);
  walk(kernel.body, [&](Op& op) {
    if (!op.is(OpKind::Load) && !op.is(OpKind::Store) && !op.is(OpKind::Copy) && !op.is(OpKind::CopyAsync)) return;
    const Transfer& transfer = op.as<AccessAttributes>().transfer;
    const auto share = static_cast<int64_t>(llvm::bit_floor(static_cast<uint64_t>(transfer.layout.registers())));
    const VectorLimit limit = vector_limit(op, share, facts);
    // Below the limit, the layout is what narrows it, and that was chosen for the sake of other operations.
    const bool reads_words = transfer.is_cut && op.is(OpKind::Load) && !may_read_margins(kernel, op);
    if (limit.obstacle && (transfer.vector == limit.width || reads_words))
      remark(kernel, op, kVectors, *limit.obstacle);
  });
}

}  // namespace tile2cu::transforms
