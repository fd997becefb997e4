// The cycles in which shared memory serves a warp.
#pragma once

#include <array>

#include "transforms/cost/work.h"
#include "transforms/plan.h"

namespace tile2cu::transforms {

/// Where each lane of an instruction starts, in bytes.
using LaneAddresses = std::array<int64_t, kWarpSize>;

/// Of one instruction in which each lane moves `bytes`.
int64_t bank_cycles(const LaneAddresses& addresses, int64_t bytes);

/// Of moving a tile between `layout` and a buffer, judged by the first instruction. The tile is the whole buffer, or
/// `view` of the tile `whole` that is.
Work shared_work(const Buffer& buffer, const SharedTransfer& transfer, const Value* whole = nullptr,
                 const Value* view = nullptr);
/// Of writing only the part at `offsets` of a tile of shape `whole`, from the few lanes that hold it.
Work part_work(const Buffer& buffer, const SharedTransfer& transfer, llvm::ArrayRef<int64_t> whole,
               llvm::ArrayRef<Value*> offsets);
/// Of a `ReadShared` or a `WriteShared`.
Work shared_work(const Op& op);

}  // namespace tile2cu::transforms
