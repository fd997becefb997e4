// What a block can have of a multiprocessor, and what hints ask for.
#pragma once

#include "transforms/cost/parameters.h"
#include "transforms/cost/registers.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

/// What mbarriers add to the buffers, with the alignment after them.
constexpr int64_t kBarrierBytes = 1024;

/// The most shared memory that a block's buffers can have.
int64_t shared_limit(const Kernel& kernel);
/// The shared memory that leaves room for the blocks that the `occupancy` hint or the plan asks for.
int64_t shared_budget(const Kernel& kernel, const Plan& plan);
/// The most registers for each thread with which `warps` warps fit a multiprocessor.
int register_limit(int warps);
/// The registers that each thread can get, if `product` runs on `warps` warps.
int registers_for_products(const Kernel& kernel, const Op& product, int warps);
/// Whether the accumulators of that many blocks fit the registers of a multiprocessor.
bool accumulators_fit(const Kernel& kernel, int blocks);
/// Whether `warps` warps with these products would spill, in a block of `all_warps` that splits its registers evenly.
bool is_short_of_registers(const Kernel& kernel, const Block& scope, int warps, int all_warps);
/// The warps of the roles with products, if they are the first of the block and need the others' registers; else 0.
int warps_short_of_registers(const Kernel& kernel, const Op& specialize);
/// What each thread of `warps` warps has, once the other warpgroups have given away all but `kept` of theirs.
int registers_after_handover(int warps, int all_warps, int kept = kProducerRegisters);

/// How deep to pipeline a loop that loads `stage_bytes` in each iteration; `deepest` is the default where room allows.
int pipeline_stages(Kernel& kernel, const Plan& plan, const Op& loop, int64_t stage_bytes, int deepest);

/// Warns of hints that asked for stages where no pipeline was built.
void reject_idle_stages(Kernel& kernel, const Plan& plan);
/// Warns that a kernel's hint is not honoured.
void reject_hint(Kernel& kernel, const std::string& key, const std::string& reason);

}  // namespace tile2cu::transforms
