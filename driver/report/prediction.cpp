// The cycles of a variant and of its loops, the plans that were tried, and what keeps it from its limit.
#include <cmath>

#include "driver/report/data.h"
#include "transforms/alternatives.h"
#include "transforms/cost/bottlenecks.h"
#include "transforms/cost/parameters.h"

namespace tile2cu::report {
namespace {

using transforms::Cost;
using transforms::Estimate;

/// The model knows no more digits.
double to_tenths(double value) { return std::round(value * 10) / 10; }

json::Object figures_of(const Cost& cost, int64_t blocks, double elements) {
  json::Object units, stalls;
  for (const auto [name, cycles] : llvm::zip(transforms::kUnitNames, cost.busy.of)) units[name] = to_tenths(cycles);
  for (const auto [name, cycles] : llvm::zip(transforms::kStallNames, cost.stalls.of)) stalls[name] = to_tenths(cycles);
  return json::Object{{"cycles", to_tenths(cost.cycles(blocks))},
                      {"instructions_per_element", to_tenths(thread_instructions(cost) / elements)},
                      {"limit", cost.is_latency_bound(blocks) ? "latency" : unit_name(cost.busy.largest())},
                      {"units", std::move(units)},
                      {"stalls", std::move(stalls)}};
}

json::Array loops_of(const Estimate& estimate) {
  json::Array loops;
  for (const transforms::LoopEstimate& loop : estimate.loops) {
    // A producer's loop only starts copies. Those of the grid and of the compiler's own have no place in the source.
    if (loop.is_producers || !loop.loop->location || loop.loop->as<LoopHints>().walks_grid) continue;
    json::Object item = figures_of(loop.cost, estimate.occupancy.blocks, static_cast<double>(loop.elements));
    item["location"] = place_of(loop.loop->location);
    item["iterations"] = loop.trips;
    item["is_assumed"] = loop.are_trips_assumed;
    item["spilled_registers"] = loop.spilled;
    add_once(loops, std::move(item));
  }
  return loops;
}

json::Array plans_of(llvm::ArrayRef<transforms::RankedPlan> plans) {
  json::Array described;
  for (const transforms::RankedPlan& plan : plans) {
    described.push_back(json::Object{{"warps", plan.warps},
                                     {"stages", plan.stages},
                                     {"resident_blocks", plan.blocks},
                                     {"persistent", plan.is_persistent},
                                     {"cluster", plan.cluster},
                                     {"registers", plan.registers},
                                     {"spills", plan.spills},
                                     {"cycles", to_tenths(plan.cycles)},
                                     {"is_chosen", plan.is_chosen}});
  }
  return described;
}

double multiply_adds_of(const Estimate& estimate) {
  double count = 0;
  for (const auto& [op, runs, busy] : estimate.charges) {
    if (!op->is(OpKind::Mma)) continue;
    const Shape& right = op->operand(1)->shape();
    count += runs * static_cast<double>(op->result()->type.size() * right[right.size() - 2]);
  }
  return count;
}

}  // namespace

json::Object prediction_of(const Kernel& kernel, const transforms::Ranking* ranking) {
  const Estimate estimate = transforms::estimate(kernel);
  json::Object prediction =
      figures_of(estimate.cost, estimate.occupancy.blocks, static_cast<double>(estimate.elements));
  prediction["registers"] = estimate.registers;
  prediction["spilled_registers"] = estimate.spilled;
  prediction["resident_blocks"] = estimate.occupancy.blocks;
  prediction["memory_bytes"] =
      std::round(estimate.cost.busy[transforms::Unit::Memory] * transforms::kMemoryBytesPerCycle);
  prediction["multiply_adds"] = multiply_adds_of(estimate);
  prediction["loops"] = loops_of(estimate);
  prediction["plans"] = ranking ? plans_of(ranking->plans) : json::Array();
  json::Array alternatives;
  for (const auto& hints : ranking ? alternatives_of(kernel, *ranking) : std::vector<std::vector<std::string>>())
    alternatives.push_back(json::Array(hints));
  prediction["alternatives"] = std::move(alternatives);
  json::Array causes;
  for (const auto& [location, cause, reason, remedy] :
       ranking ? bottlenecks_of(kernel, estimate, *ranking) : std::vector<Remark>())
    causes.push_back(json::Object{
        {"location", place_of(location)}, {"cause", cause}, {"reason", text_of(reason)}, {"remedy", remedy}});
  prediction["bottlenecks"] = std::move(causes);
  return prediction;
}

}  // namespace tile2cu::report
