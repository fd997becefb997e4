// Writes each scheduled loop as a prologue, a steady state and a drain. It has no policy: it does what the placements
// say, for any step and any kind of loop. Afterwards no operation has one.
//
//   for i {                                    copy(0); copy(1)
//     [stage=-2] copy(i)                       for i {
//     %t = mma(i)                                wait copy(i); if (i + 2 exists) copy(i + 2)
//     [stage=1] wait %t; release(i)              mma(i); wait mma(i - 1); if (i > 0) release(i - 1)
//   }                                          }
//                                              wait mma(last); release(last)
#include "transforms/pipelining/expand.h"

#include <llvm/ADT/STLExtras.h>

#include "transforms/passes.h"
#include "transforms/pipelining/iterations.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// What the expansion of inner loops has added goes with the operation after it.
void place_new_operations(const Op& loop) {
  int order = INT_MAX;
  for (Op* op = loop.region().yield()->previous(); op; op = op->previous()) {
    if (!op->placement) op->placement = {0, order};
    if (op->placement->stage == 0) order = op->placement->order;
  }
}

}  // namespace

Op* place_for(const Op& loop, int order) {
  Op* op = loop.region().front();
  while (!op->is(OpKind::Yield) && !(op->placement && op->placement->stage == 0 && op->placement->order > order))
    op = op->next();
  return op;
}

void expand_pipelines(Kernel& kernel, const Plan& /*plan*/) {
  bool has_changed = false;
  for (Op* loop : loops_inside_out(kernel.body)) {
    if (llvm::none_of(loop->region().ops(), [](const Op* op) { return op->placement.has_value(); })) continue;
    has_changed = true;
    place_new_operations(*loop);
    expand_early_stages(kernel, *loop);
    expand_late_stage(*loop);
  }
  if (has_changed) remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
