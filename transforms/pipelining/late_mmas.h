// The two ways in which MMAs run on into a loop's next iteration. Each gives the operations for stage 1.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include "transforms/plan.h"

namespace tile2cu::transforms {

using OpSet = llvm::DenseSet<const Op*>;

/// Where an iteration ends with MMAs that only add to carried sums, the next one waits for them and releases their
/// stages. The sums are awaited after the loop. Buffers that threads fill get a second stage.
OpSet defer_last_wait(Kernel& kernel, const Plan& plan, Op& loop);

/// Where threads compute the operands of some MMAs from the results of others, the former run an iteration late, with
/// all that follows from them. The arithmetic between the two then overlaps them.
OpSet defer_dependent_mmas(const Kernel& kernel, const Op& loop);

}  // namespace tile2cu::transforms
