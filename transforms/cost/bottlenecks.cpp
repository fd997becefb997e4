#include "transforms/cost/bottlenecks.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include <cmath>
#include <map>

#include "ir/access.h"
#include "ir/analysis/effects.h"
#include "ir/base/text.h"
#include "transforms/cost/parameters.h"
#include "transforms/hints.h"

namespace tile2cu::transforms {
namespace {

std::optional<Remark> costly_hints(const Kernel& kernel, const Ranking& ranking) {
  const double cycles = llvm::find_if(ranking.plans, std::mem_fn(&RankedPlan::is_chosen))->cycles;
  if (ranking.unhinted_cycles.value_or(cycles) * kCostlyHints > cycles) return std::nullopt;
  const auto keys =
      llvm::filter_to_vector(kPlanHints, [&](llvm::StringRef key) { return kernel.hint(key.str()).has_value(); });
  return Remark{kernel.signature.hints.at(keys.front().str()).location, "hints",
                cat("the hints cost ", std::lround(100 * (cycles / *ranking.unhinted_cycles - 1)),
                    "% more cycles than the compiler's own plan"),
                "remove " + join(keys, " and ")};
}

Remark spills(const Estimate& estimate) {
  const LoopEstimate* loop = estimate.spilling_loop();
  return {loop ? loop->loop->location : nullptr, "spills",
          cat("the tiles that are live together need about ", estimate.registers,
              " registers in each thread, and some go to local memory"),
          "use smaller tiles, or keep fewer at a time"};
}

/// The costliest operation, of the kind that takes most of a unit's time.
const Op& main_user(const Estimate& estimate, Unit unit) {
  std::map<OpKind, double> totals;
  for (const Charge& charge : estimate.charges) totals[charge.op->kind] += charge.busy[unit];
  const auto rank = [&](const Charge& charge) { return std::pair(totals.at(charge.op->kind), charge.busy[unit]); };
  return *std::ranges::max_element(estimate.charges, {}, rank)->op;
}

Remark crowded_unit(const Estimate& estimate, Unit unit) {
  const Op& op = main_user(estimate, unit);
  const auto blame = [&](llvm::StringRef what, std::string remedy) {
    return Remark{op.location, unit_name(unit).str(), cat(unit_name(unit), " is busy with ", what), std::move(remedy)};
  };
  if (op.is(OpKind::Mma)) return blame("the operands of a product", "make its result larger in both directions");
  if (op.is(OpKind::Atomic))
    return blame(cat("atomics on '", array_name(op), "'"), "combine updates within the block, and make fewer of them");
  if (is_access(op) && op.as<AccessAttributes>().transfer.axis < 0 && !op.as<AccessAttributes>().transfer.map) {
    return blame(cat("accesses to '", array_name(op), "' whose neighbours lie apart"),
                 "lay the array out so that neighbours in the tile are neighbours in memory");
  }
  if (is_access(op))
    return blame(cat("'", array_name(op), "', which is read again and again"),
                 "use larger tiles, so that each load serves more");
  if (is_combination(op) || op.is(OpKind::Sort)) {
    return blame("the shuffles that combine elements of different threads",
                 enclosing_loop(op) && !op.is(OpKind::Sort)
                     ? "combine whole tiles in the loop, and reduce once after it"
                     : "take several rows at once, so that each thread has more of a row");
  }
  return blame("tiles on their way to other threads",
               "transpose, gather or take windows of loaded tiles, and of fewer computed ones");
}

Remark exposed_latency(const Estimate& estimate) {
  const int64_t blocks = estimate.occupancy.blocks;
  const auto time = [](const LoopEstimate& loop) { return loop.cost.stalls.total() * loop.runs; };
  const auto worst = std::ranges::max_element(estimate.loops, {}, time);
  const bool is_in_loop = worst != estimate.loops.end() && 2 * time(*worst) > estimate.cost.stalls.total();
  const Stall stall = estimate.cost.stalls.largest();
  const bool is_full = llvm::any_of(estimate.occupancy.limits, [](llvm::StringRef limit) {
    return limit == kSharedMemoryLimit || limit == kRegisterLimit;
  });
  const char* remedy = is_in_loop && stall == Stall::Exchange
                           ? "combine whole tiles in the loop, and reduce once after it"
                       : is_in_loop ? "take more elements in each iteration"
                       : is_full    ? "use smaller tiles, so that more blocks fit"
                                    : "give each block more elements";
  return {is_in_loop ? worst->loop->location : nullptr, "latency",
          cat("warps wait for ", stall_name(stall), ", and a multiprocessor holds only ", blocks,
              blocks == 1 ? " block" : " blocks", " to fill the time; that is limited by ",
              join(estimate.occupancy.limits, " and ")),
          remedy};
}

std::optional<Remark> main_cause(const Estimate& estimate) {
  if (estimate.spilled) return spills(estimate);
  const Busy& busy = estimate.cost.busy;
  const double limit = std::max({busy[Unit::Memory], busy[Unit::Tensor], busy[Unit::Issue], busy[Unit::Integer],
                                 busy[Unit::Double], busy[Unit::Special]});
  if (estimate.cycles() < kFarFromLimit * limit) return std::nullopt;
  const Unit unit = busy.largest();
  if (unit == Unit::Launch) {
    return Remark{nullptr, unit_name(unit).str(), "a block has less to do than it takes to start one",
                  "give each block more elements"};
  }
  const bool is_crowded = busy[unit] > limit && !estimate.cost.is_latency_bound(estimate.occupancy.blocks);
  if (is_crowded) return crowded_unit(estimate, unit);
  // Else several units are about as busy, and the kernel is at its limit after all.
  const double unhindered = estimate.cost.cycles(INT32_MAX);
  if (unhindered > kClearGain * estimate.cycles()) return std::nullopt;
  return exposed_latency(estimate);
}

}  // namespace

std::vector<Remark> bottlenecks_of(const Kernel& kernel, const Estimate& estimate, const Ranking& ranking) {
  std::vector<Remark> remarks;
  for (const auto& remark : {costly_hints(kernel, ranking), main_cause(estimate)}) {
    if (!remark) continue;
    remarks.push_back(*remark);
    if (!remark->location) remarks.back().location = kernel.signature.location;
  }
  return remarks;
}

}  // namespace tile2cu::transforms
