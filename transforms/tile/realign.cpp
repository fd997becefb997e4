// Gives vectors to the loads and stores whose threads hold neighbours, but whose rows start at odd positions. Layouts
// have counted on it. It comes late, so that the passes which make copies see only vectors that are aligned.
//
//   %left = sub %x, 1
//   load transfer={vector=1 layout={r4 l32}} (origin=%left ...)   ->   load transfer={vector=4 is_rounded ...}
#include "transforms/layout/vectors.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

void realign_accesses(Kernel& kernel, const Plan& plan) {
  Assumptions facts(kernel, plan);
  walk(kernel.body, [&](Op& op) {
    if (!op.is(OpKind::Load) && !op.is(OpKind::Store)) return;
    Transfer& transfer = op.as<AccessAttributes>().transfer;
    if (transfer.axis < 0) return;
    const Realignment realignment = realignment_of(op, facts);
    const int64_t width = realignment.width(transfer.layout.run_length(transfer.axis));
    if (width <= transfer.vector) return;
    transfer.vector = width;
    transfer.is_rounded = realignment.is_rounded;
    transfer.is_cut = !realignment.is_rounded;
    if (!transfer.is_rounded) return;
    // Its pieces reach beyond the tile, so it needs the row's length even where the tile's bound is dropped.
    Access access = access_of(op);
    Dimension& row = *dimension_along(access, transfer.axis);
    if (!row.extent) row.extent = row.end;
    if (!row.end) row.end = row.extent;
    set_access(op, access);
  });
}

}  // namespace tile2cu::transforms
