// Sets the number of warps: that of a hint, else that of the plan, else a first guess from which the search starts.
//
//   kernel k(...) {                        kernel k(...) {
//     %x: f32[8192] = load ...      ->       schedule warps=8
//                                            %x: f32[8192] = load ...
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/alias.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/slices.h"
#include "ir/base/text.h"
#include "ir/builder.h"
#include "ir/roles.h"
#include "transforms/cost/budget.h"
#include "transforms/layout/select_mma.h"
#include "transforms/layout/sweep_plans.h"
#include "transforms/layout/windows.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

constexpr int kMostMmaWarps = 8;

/// The fewest from `warps` on among which the accumulators fit that many registers.
int spread_accumulators(const Kernel& kernel, int warps, int registers) {
  while (warps < kMostMmaWarps && accumulator_registers(kernel, kernel.body, warps) > registers) warps *= 2;
  return warps;
}

/// In all its runs.
double multiply_adds(const Op& mma) {
  auto count = static_cast<double>(mma.result()->type.size() * mma.operand(1)->shape().front());
  for (const Op* loop = enclosing_loop(mma); loop; loop = enclosing_loop(*loop))
    count *= static_cast<double>(trip_count(*loop).value_or(kAssumedTrips));
  return count;
}

/// A warpgroup for each 64 rows, up to three, where wgmma then takes all products.
int guess_for_tensor_cores(const Kernel& kernel, llvm::ArrayRef<Op*> mmas) {
  int64_t rows = INT64_MAX, most_parts = 1;
  for (const Op* mma : mmas) {
    rows = std::min(rows, mma->result()->shape()[0]);
    most_parts = std::max(most_parts, mma->result()->type.size() / (kFewestElements * kWarpSize));
  }
  for (const int warps : {rows == 192 ? 12 : rows % 128 == 0 ? 8 : 4, 8}) {
    if (llvm::all_of(mmas, [&](const Op* mma) { return best_mma(kernel, *mma, warps).atom->warps() > 1; }))
      return warps;
  }
  return spread_accumulators(kernel, static_cast<int>(std::min<int64_t>(most_parts, kUsualWarps)), kMmaSyncRegisters);
}

/// The elements of the largest tile that threads hold, outside roles.
int64_t largest_tile(const Kernel& kernel) {
  int64_t largest = 1;
  walk(kernel.body, [&](Op& op) {
    if (role_of(op) || (op.result_count() == 1 && is_halo(op.result()))) return;
    if (op.is(OpKind::Map)) largest = std::max(largest, product(op.as<Routine>().shape));
    if (is_access(op)) largest = std::max(largest, product(op.as<AccessAttributes>().shape));
    for (const Value* result : op.results()) {
      // A tile of positions is as large as the access that it is for.
      if (!is_pure(op) || !result->element().is_integer()) largest = std::max(largest, result->type.size());
    }
    if (op.is(OpKind::Reduce) || op.is(OpKind::Sort)) largest = std::max(largest, op.operand(0)->type.size());
  });
  return largest;
}

/// As of an image with three channels. A thread then holds one run of each row, and not three with their margins.
bool has_windows_of_thirds(const Kernel& kernel) {
  std::vector<Op*> windows = collect_own(kernel.body, OpKind::Window);
  llvm::erase_if(windows, [](const Op* window) { return !is_shifted_window(*window); });
  return !windows.empty() &&
         llvm::all_of(windows, [](const Op* window) { return window->result()->shape().back() % 3 == 0; });
}

int first_guess(const Kernel& kernel) {
  std::vector<Op*> mmas = collect_own(kernel.body, OpKind::Mma);
  const bool multiplies = !mmas.empty();
  llvm::erase_if(mmas, [](const Op* mma) { return !is_on_tensor_cores(*mma); });
  double most = 0;
  for (const Op* mma : mmas) most = std::max(most, multiply_adds(*mma));
  llvm::erase_if(mmas, [&](const Op* mma) { return multiply_adds(*mma) < most * kMinorProduct; });
  if (!mmas.empty()) return guess_for_tensor_cores(kernel, mmas);
  const int64_t largest = largest_tile(kernel);
  // The steps of a sort are cheapest within a thread.
  int warps = collect(kernel.body, OpKind::Sort).empty() ? kUsualWarps : 1;
  while (warps < kernel.target().limits.block_warps && largest > kMostElements * kWarpSize * warps) warps *= 2;
  while (warps > 1 && largest < kFewestElements * kWarpSize * warps) warps /= 2;
  // Each such load waits for two trips to memory, which more warps fill.
  if (warps == kUsualWarps && has_indirect_gather(kernel)) warps *= 2;
  // Few elements get a call, and the warps without one only take room. Two still fill a multiprocessor.
  const auto is_guarded = [](const Op* map) { return !map->as<Routine>().guards.empty(); };
  if (warps == kUsualWarps && largest <= kMostElements * kWarpSize * 2 &&
      llvm::any_of(collect_own(kernel.body, OpKind::Map), is_guarded))
    warps = 2;
  if (warps >= kUsualWarps && has_windows_of_thirds(kernel) && largest <= kMostElements * kWarpSize * warps / 4 * 3)
    warps = warps / 4 * 3;
  return multiplies ? std::min(warps, spread_accumulators(kernel, kUsualWarps, kFmaRegisters))
                    : warps_for_sweeps(kernel, warps);
}

/// What roles and per-thread code ask for.
int fewest_warps(const Kernel& kernel) {
  int warps = 1;
  for (const Op* role : collect(kernel.body, OpKind::Role))
    warps = std::max(warps, role->as<RoleAttributes>().first_warp + role->as<RoleAttributes>().warps);
  for (const Op* code : collect(kernel.body, OpKind::PerThread))
    warps = std::max(warps, code->as<Routine>().threads / kWarpSize);
  return warps;
}

int choose_warps(Kernel& kernel, const Plan& plan) {
  const int fewest = fewest_warps(kernel), most = kernel.target().limits.block_warps;
  if (const auto hint = plan.pinned.warps) {
    if (*hint >= fewest && *hint <= most) return static_cast<int>(*hint);
    reject_hint(kernel, "num_worker_warps_per_cta",
                *hint >= 1 && *hint < fewest ? cat("its roles or its per-thread code take ", fewest, " warps")
                                             : cat("a block has 1 to ", most, " warps"));
  }
  return std::max(plan.warps ? plan.warps : first_guess(kernel), fewest);
}

}  // namespace

bool has_indirect_gather(const Kernel& kernel) {
  constexpr int64_t kLargeTile = 2048;
  return llvm::any_of(collect_own(kernel.body, OpKind::Load), [&](const Op* load) {
    Value* offsets = access_of(*load).offsets;
    return offsets && offsets->type.size() >= kLargeTile && !may_be_shared(kernel, load->operand(0)) &&
           llvm::any_of(Slice(offsets, nullptr).values(), [&](const Value* value) {
             return defined_by(value, OpKind::Load) && value->type.size() >= kLargeTile;
           });
  });
}

void plan_warps(Kernel& kernel, const Plan& plan) {
  kernel.schedule.cluster = kernel.signature.cluster;
  kernel.schedule.warps = choose_warps(kernel, plan);
  for (const Op* specialize : collect(kernel.body, OpKind::Specialize)) {
    // Only whole warpgroups give registers away.
    if (warps_short_of_registers(kernel, *specialize)) kernel.schedule.warps = (kernel.schedule.warps + 3) / 4 * 4;
  }
}

}  // namespace tile2cu::transforms
