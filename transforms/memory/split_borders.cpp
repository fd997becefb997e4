// An asynchronous copy fills in nothing but zeros. So a load with a border that fills a buffer, or a halo that pads
// with another number, gets a twin without for the tiles inside the array.
//
//   %x = load (first=0 end=%n border={kind=mirror})      if %is_interior {
//   write_shared %slot, %x                          ->     %x = load (extent=%n); write_shared %slot, %x
//                                                        } else { the same with the border }
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "transforms/layout/windows.h"
#include "transforms/memory/copies.h"
#include "transforms/memory/tensor_maps.h"
#include "transforms/passes.h"
#include "transforms/tile/version.h"

namespace tile2cu::transforms {

void split_borders(Kernel& kernel, const Plan& plan) {
  ScalarAnalysis facts;
  for (const StagedLoad& staged : staged_loads(kernel)) {
    Access access = access_of(*staged.load);
    const bool is_halo = llvm::any_of(staged.shared()->uses(), [](const Use& use) { return reads_halo(*use.user); });
    // In a loop, a branch would keep the copy from running ahead anyway.
    const bool pads = is_halo && !pads_with_zero(access) && !access.mask && !enclosing_loop(*staged.load);
    if (!(access.has_border() || pads) || !staged.is_direct() || staged.load->result()->uses().size() > 1) continue;
    // The general variant is mostly for unaligned rows, whose narrow elements threads copy anyway.
    if (!plan.may_assume && access.element().bytes() < 4) continue;
    staged.load->move_before(staged.write);
    Builder builder(staged.load);
    Value* is_interior = nullptr;
    for (Dimension& dimension : access.dimensions) {
      if (!dimension.folds() && (!access.data || is_zero(access.data))) continue;
      is_interior = conjunction(builder, is_interior, lies_within(*staged.load, dimension, builder, facts));
      dimension.first = dimension.end = nullptr;
    }
    if (is_interior && integer_of(is_interior) == 0) continue;
    if (is_interior) {
      is_interior->name = "is_interior";
      branch_on(is_interior, {staged.load, staged.write});
    }
    set_access(*staged.load, access);
  }
}

}  // namespace tile2cu::transforms
