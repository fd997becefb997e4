// Orders the asynchronous MMAs of one block and their waits, so that threads and tensor cores work side by side.
#pragma once

#include "transforms/plan.h"

namespace tile2cu::transforms {

/// It is still running when its operation has ended. One that is summed in parts waits for each part itself.
inline bool stays_in_flight(const Op& op) { return is_asynchronous_mma(op) && !op.as<MmaAttributes>().partial_columns; }

/// Whether `op` may run while MMAs are in flight that it has nothing to do with.
bool can_overlap_mma(const Op& op);

/// The buffers that an MMA reads.
llvm::SmallVector<Buffer*, 2> buffers_read_by(const Op& mma);

/// The registers that each thread has where `op` runs.
int registers_at(const Kernel& kernel, const Op& op);

/// Before, each MMA is awaited at once. Afterwards each starts as early and is awaited as late as its dependences and
/// the registers allow, by a wait that has its token.
void order_mmas(Kernel& kernel, const Plan& plan, Block& block);

}  // namespace tile2cu::transforms
