#include "transforms/alternatives.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/base/text.h"

namespace tile2cu::transforms {

std::vector<std::vector<std::string>> alternatives_of(const Kernel& kernel, const Ranking& ranking) {
  const auto chosen = llvm::find_if(ranking.plans, std::mem_fn(&RankedPlan::is_chosen));
  if (chosen == ranking.plans.end()) return {};
  std::vector<std::vector<std::string>> alternatives;
  const auto add = [&](const RankedPlan& plan) {
    std::vector<std::string> hints;
    const auto set = [&](const char* key, int64_t value, int64_t usual) {
      if (value != usual && !kernel.signature.hints.contains(key)) hints.push_back(cat(key, "=", value));
    };
    set("num_worker_warps_per_cta", plan.warps, chosen->warps);
    set("stages", plan.stages, chosen->stages);
    set("persistent", plan.is_persistent, chosen->is_persistent);
    if (plan.warps == chosen->warps) set("occupancy", plan.blocks, chosen->blocks);
    if (hints.empty()) set("num_cta_in_cga", plan.cluster, chosen->cluster);
    if (!hints.empty() && !llvm::is_contained(alternatives, hints)) alternatives.push_back(std::move(hints));
  };
  for (const RankedPlan& plan : ranking.plans) {
    if (!plan.spills || chosen->spills) add(plan);
  }
  // The search leaves these to rules.
  const auto add_changed = [&](auto RankedPlan::* choice, auto value) {
    RankedPlan plan = *chosen;
    plan.*choice = value;
    add(plan);
  };
  if (chosen->stages > 1) {
    for (const int change : {-1, 1}) add_changed(&RankedPlan::stages, chosen->stages + change);
  }
  if (kernel.signature.cluster == 1) add_changed(&RankedPlan::cluster, 1);
  if (chosen->blocks < kernel.target().multiprocessor.blocks) add_changed(&RankedPlan::blocks, chosen->blocks + 1);
  return alternatives;
}

}  // namespace tile2cu::transforms
