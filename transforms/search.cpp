#include "transforms/search.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <deque>
#include <set>

#include "ir/base/activity.h"
#include "ir/base/text.h"
#include "ir/clone.h"
#include "ir/roles.h"
#include "ir/tensor_memory.h"
#include "transforms/cost/budget.h"
#include "transforms/cost/model.h"
#include "transforms/cost/parameters.h"
#include "transforms/hints.h"

namespace tile2cu::transforms {
namespace {

int deepest_pipeline(const Schedule& schedule) {
  int stages = 1;
  for (const Buffer& buffer : schedule.buffers)
    stages = std::max(stages, buffer.is_operand && !buffer.is_resident ? buffer.stages : 1);
  return stages;
}

int deepest_channel(const Schedule& schedule) {
  int depth = 1;
  for (const Queue& queue : schedule.queues) depth = std::max(depth, queue.is_channel ? queue.depth : 1);
  return depth;
}

bool has_arrays(const Schedule& schedule) {
  return llvm::any_of(schedule.members, [](const Buffer* buffer) { return buffer->is_array; });
}

/// Global memory can stand in for the compiler's own buffers, but knows no mbarriers and no peers, and its
/// blocks take turns.
bool can_use_workspace(const Kernel& kernel) {
  int64_t arrays = 0;
  for (const Buffer* buffer : kernel.schedule.members) arrays += buffer->is_array ? buffer->bytes() : 0;
  return kernel.schedule.queues.empty() && kernel.schedule.cluster == 1 && !kernel.signature.joins_grid &&
         arrays <= shared_limit(kernel);
}

[[noreturn]] void refuse_size(const Kernel& kernel) {
  const Schedule& schedule = kernel.schedule;
  const auto describe = [](const Buffer* buffer) { return cat(buffer->name, " ", buffer->bytes()); };
  const Buffer* largest =
      *llvm::max_element(schedule.members, [](const Buffer* a, const Buffer* b) { return a->bytes() < b->bytes(); });
  throw InputError(largest->location ? largest->location : kernel.signature.location,
                   cat("a block needs ", schedule.shared_bytes, " bytes of shared memory (",
                       join(schedule.members, ", ", describe), "), and ", kernel.target().name, " has ",
                       shared_limit(kernel), "; make the arrays, tiles or channels smaller"));
}

/// False if the plan's columns fit.
bool give_up_tensor_memory(const Kernel& kernel, Plan& plan) {
  const int64_t columns = kernel.schedule.tensor_columns, blocks = plan.pinned.blocks.value_or(plan.blocks);
  const auto is_doubled = [](const Queue& queue) { return queue.holds_sums && queue.stages > 1; };
  if (columns * blocks > kTensorColumns && llvm::any_of(kernel.schedule.queues, is_doubled))
    return std::exchange(plan.may_double_sums, false);
  return columns > kTensorColumns && std::exchange(plan.may_use_tensor_memory, false);
}

/// The first of ever smaller plans that fits.
std::unique_ptr<Kernel> fit(const Kernel& source, Plan plan, const Options& options, std::string& dump) {
  const Plan first = plan;
  while (true) {
    auto kernel = run_passes(source, plan, options, dump);
    if (give_up_tensor_memory(*kernel, plan)) continue;
    const int stages = std::min(deepest_pipeline(kernel->schedule), plan.max_stages);
    const int64_t limit = stages > 2 && !plan.pinned.stages ? shared_budget(*kernel, plan) : shared_limit(*kernel);
    if (plan.use_workspace || kernel->schedule.shared_bytes <= limit) return kernel;
    if (stages <= 2 && plan.may_persist && kernel->schedule.persistent && !plan.pinned.persistent) {
      plan.may_persist = false;
    } else if (stages > 1) {
      plan.max_stages = stages - 1;
    } else if (plan.may_use_queues && (!kernel->schedule.queues.empty() || has_arrays(kernel->schedule))) {
      plan.max_stages = 1;
      plan.may_use_queues = false;
    } else if (can_use_workspace(*kernel)) {
      plan.max_stages = 1;
      plan.may_use_queues = false;
      plan.use_workspace = true;
    } else if (!std::exchange(plan.may_coalesce, false)) {
      const int depth = deepest_channel(kernel->schedule);
      if (depth == 1 || depth > plan.max_depth) refuse_size(*kernel);
      plan = first;
      plan.max_depth = depth - 1;
    }
  }
}

bool has_routines(const Kernel& kernel) {
  return !collect(kernel.body, OpKind::Map).empty() || !collect(kernel.body, OpKind::PerThread).empty();
}

/// Whether the threads hold a tile whose size is a multiple of three.
bool has_thirds(const Kernel& kernel) {
  return llvm::any_of(collect(kernel.body, OpKind::ReadShared),
                      [](const Op* read) { return read->result()->type.size() % 3 == 0; });
}

/// A plan, and what the passes have made of it.
struct Trial {
  Plan plan;
  std::unique_ptr<Kernel> kernel;
  std::string dump;
  Estimate estimate;
  /// What plans are ranked by.
  double cycles = 0;
};

/// Whether a block stays for as long as a parameter says, and so may be one of few.
bool runs_long(const Estimate& estimate) {
  return llvm::any_of(estimate.loops,
                      [](const LoopEstimate& loop) { return loop.are_trips_assumed && loop.trips >= kAssumedTrips; });
}

/// The size of the grid is not known, so this weighs a full multiprocessor against one with few blocks.
double expected_cycles(const Estimate& estimate) {
  if (!runs_long(estimate)) return estimate.cycles();
  const double sparse = estimate.cost.cycles(std::min<int64_t>(estimate.occupancy.blocks, kFewBlocks));
  return std::pow(sparse, kFewBlocksWeight) * std::pow(estimate.cycles(), 1 - kFewBlocksWeight);
}

/// Climbs from the first guess to ever cheaper neighbours.
class PlanSearch {
 public:
  PlanSearch(const Kernel& source, const Options& options) : source_(source), options_(options) {
    int64_t size = 1;
    walk(source.body, [&](Op& /*op*/) { ++size; });
    most_trials_ = std::min<size_t>(kMostPlans, 1 + kMostPlannedOperations / size);
    chosen_ = &run({.pinned = pins_of(source)});
    for (const Trial* from = nullptr; from != chosen_;) {
      from = chosen_;
      for (const Plan& plan : neighbours(*from, /*prunes=*/true)) {
        Trial* trial = trials_.size() < most_trials_ ? try_plan(plan) : nullptr;
        if (trial && is_better(*trial, *chosen_)) chosen_ = trial;
      }
    }
  }

  Trial& chosen() const { return *chosen_; }

  /// With the neighbours of the chosen plan that the search has not thought worth their time.
  std::vector<RankedPlan> ranking() {
    for (const Plan& plan : neighbours(*chosen_, /*prunes=*/false)) try_plan(plan);
    std::vector<RankedPlan> plans;
    for (const Trial& trial : trials_) {
      const Schedule& schedule = trial.kernel->schedule;
      plans.push_back({trial.plan, schedule.warps, deepest_pipeline(schedule), trial.estimate.occupancy.blocks,
                       schedule.persistent, schedule.cluster, trial.estimate.registers, trial.estimate.spilled > 0,
                       trial.cycles, &trial == chosen_});
    }
    std::ranges::sort(plans, {},
                      [](const RankedPlan& plan) { return std::tuple(plan.cycles, plan.warps, plan.stages); });
    return plans;
  }

 private:
  Trial& run(const Plan& plan) {
    Trial trial{plan};
    trial.kernel = fit(source_, plan, options_, trial.dump);
    Activity activity("cost", source_.signature.display_name, source_.signature.location);
    trial.estimate = estimate(*trial.kernel);
    trial.cycles = expected_cycles(trial.estimate);
    if (!plan.pinned.warps) trial.plan.warps = trial.kernel->schedule.warps;
    tried_.insert(key_of(trial.plan));
    return trials_.emplace_back(std::move(trial));
  }

  using Key = std::tuple<int, int, int, bool>;
  static Key key_of(const Plan& plan) { return {plan.warps, plan.max_stages, plan.blocks, plan.may_persist}; }

  /// Null if the plan is not new, or gives up more than it was meant to.
  Trial* try_plan(const Plan& plan) {
    if (!tried_.insert(key_of(plan)).second) return nullptr;
    try {
      run(plan);
    } catch (const InputError&) {
      return nullptr;  // its buffers do not fit
    }
    const Schedule &own = trials_.back().kernel->schedule, &first = trials_.front().kernel->schedule;
    const auto is_same = [&](const Trial& other) {
      return other.kernel->schedule.warps == own.warps && other.cycles == trials_.back().cycles;
    };
    if (own.warnings.size() <= first.warnings.size() && own.space() == first.space() &&
        llvm::none_of(llvm::drop_end(trials_), is_same))
      return &trials_.back();
    trials_.pop_back();
    --most_trials_;
    return nullptr;
  }

  /// The first guess has a head start, since it is what the benchmark has measured, unless it spills in a loop.
  bool is_better(const Trial& trial, const Trial& best) const {
    // All plans move the same bytes. Where the model has taken a load to be cached in only one, the two do not compare.
    if (trial.estimate.cost.busy[Unit::Memory] < kRiskyGain * best.estimate.cost.busy[Unit::Memory]) return false;
    const bool spills = trial.estimate.spilling_loop(), best_spills = best.estimate.spilling_loop();
    if (spills != best_spills) return best_spills && trial.cycles < best.cycles;
    const int warps = trial.kernel->schedule.warps, best_warps = best.kernel->schedule.warps;
    if (warps * trial.kernel->schedule.packed < std::min(kUsualWarps, best_warps) ||
        (warps != best_warps && best.estimate.cost.busy[Unit::Tensor] > 0))
      return trial.cycles < best.cycles * kRiskyGain;
    return trial.cycles < best.cycles * (&best == &trials_.front() ? kClearGain : kFurtherGain);
  }

  /// The plans that differ from that of `from` in one choice that no hint has made.
  std::vector<Plan> neighbours(const Trial& from, bool prunes) const {
    const Kernel& kernel = *from.kernel;
    const Estimate& estimate = from.estimate;
    const Busy& busy = estimate.cost.busy;
    // No plan changes these.
    const double least = std::max(busy[Unit::Memory], busy[Unit::Tensor]);
    if (prunes && !estimate.spilled && least >= kClearGain * from.cycles) return {};

    std::vector<Plan> plans;
    const Pins& pinned = from.plan.pinned;
    const int64_t blocks = estimate.occupancy.blocks;
    const bool waits = from.cycles * kClearGain > estimate.cost.cycles(kernel.target().multiprocessor.blocks);
    const auto limits = llvm::ArrayRef(estimate.occupancy.limits);
    if ((waits || !prunes) && !pinned.stages && !pinned.blocks && deepest_pipeline(kernel.schedule) > 2 &&
        limits.size() == 1 && limits.front() == kSharedMemoryLimit)
      plans.emplace_back(from.plan).blocks = static_cast<int>(blocks + (blocks + 1) / 2);
    if (!prunes && !pinned.persistent && kernel.schedule.persistent) plans.emplace_back(from.plan).may_persist = false;
    if (pinned.warps || has_own_roles(source_)) return plans;

    const int warps = kernel.schedule.warps;
    const auto tiles_on = [&](int others) { return (estimate.registers - kScalarRegisters) * warps / others; };
    const auto add = [&](int others) {
      const bool fits = tiles_on(others) + kScalarRegisters - kRegisterSlack <= register_limit(others);
      if (others <= kernel.target().limits.block_warps && (fits || others > warps))
        plans.emplace_back(from.plan).warps = others;
    };
    // More warps fill waits and share out registers. Fewer have less to repeat and to exchange.
    const bool has_work_for_more = estimate.elements >= kFewestElements * kWarpSize * 2 * warps;
    if ((waits && has_work_for_more) || estimate.spilled || !prunes) add(2 * warps);
    // What the program's own CUDA costs is anyone's guess, and so is how long a gather waits.
    if (prunes && (estimate.spilled || has_routines(kernel) || has_indirect_gather(kernel))) return plans;
    if (warps % 2 == 0) add(warps / 2);
    // A lone warp needs no barriers and no CUDA block of its own, which the steps on the way to it may not show.
    const bool suits_lone_warp = estimate.cost.stalls[Stall::Barrier] > 0 || busy.largest() == Unit::Launch;
    if (warps > 2 && suits_lone_warp && busy[Unit::Tensor] == 0) add(1);
    // Rows of three channels, and of a power of two with a margin, divide among a multiple of three.
    if (warps % 4 == 0 && warps % 3 != 0 && has_thirds(kernel)) add(warps / 4 * 3);
    return plans;
  }

  const Kernel& source_;
  const Options& options_;
  size_t most_trials_;
  std::deque<Trial> trials_;
  std::set<Key> tried_;
  Trial* chosen_;
};

/// Null if no hint pins a choice.
std::unique_ptr<Kernel> without_pins(const Kernel& source) {
  auto free = clone(source);
  size_t erased = 0;
  for (const llvm::StringRef key : kPlanHints) erased += free->signature.hints.erase(key.str());
  return erased ? std::move(free) : nullptr;
}

}  // namespace

std::unique_ptr<Kernel> plan_fastest(const Kernel& source, const Options& options) {
  PlanSearch search(source, options);
  if (options.dump) *options.dump << search.chosen().dump;
  if (options.rankings) {
    Ranking& ranking = (*options.rankings)[search.chosen().kernel.get()];
    ranking.plans = search.ranking();
    if (const auto free = without_pins(source)) ranking.unhinted_cycles = PlanSearch(*free, options).chosen().cycles;
  }
  return std::move(search.chosen().kernel);
}

std::unique_ptr<Kernel> plan_split(const Kernel& source, int parts, const Options& options) {
  std::string dump;
  auto kernel = fit(source, {.parts = parts, .may_persist = false}, {.skipped = options.skipped}, dump);
  return kernel->schedule.parts == parts && kernel->schedule.space() == MemorySpace::Shared ? std::move(kernel)
                                                                                            : nullptr;
}

std::unique_ptr<Kernel> plan_like(const Kernel& source, const Kernel& fastest, Plan plan, const Options& options) {
  std::string dump;
  plan.warps = fastest.schedule.warps;
  plan.may_use_tensor_memory = fastest.schedule.tensor_columns > 0;
  plan.pinned = pins_of(source);
  auto kernel = fit(source, plan, options, dump);
  if (options.dump) *options.dump << dump;
  return kernel;
}

}  // namespace tile2cu::transforms
