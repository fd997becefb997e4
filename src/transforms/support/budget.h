// What a block can have of a multiprocessor, and what hints ask for.
#pragma once

#include "transforms/passes.h"

namespace tile2cu::transforms {

constexpr int kRegisterFile = 65536;
/// What mbarriers add to the buffers, with the alignment after them.
constexpr int64_t kBarrierBytes = 1024;

/// The shared memory that leaves room for the blocks that the `occupancy` hint asks for.
int64_t shared_budget(const Kernel& kernel);
/// The most registers for each thread with which `warps` warps fit a multiprocessor.
int register_limit(int warps);
/// An estimate of the registers that each computing thread needs for its products.
int product_registers(const Kernel& kernel, int warps);

/// How deep to pipeline a loop that loads `stage_bytes` in each iteration; `deepest` is the default where room allows.
int pipeline_stages(Kernel& kernel, const Attempt& attempt, const Op& loop, int64_t stage_bytes, int deepest);

/// Warns that a kernel's hint is not honoured.
void reject_hint(Kernel& kernel, const std::string& key, const std::string& reason);

}  // namespace tile2cu::transforms
