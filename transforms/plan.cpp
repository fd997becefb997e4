// Chooses the number of warps.
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/base/text.h"
#include "ir/roles.h"
#include "transforms/cost/budget.h"
#include "transforms/layout/select_mma.h"
#include "transforms/layout/windows.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

constexpr int kMostWarps = 32;
constexpr const char* kWarpsHint = "num_worker_warps_per_cta";

int warps_for_products(const Kernel& kernel, llvm::ArrayRef<Op*> products) {
  int64_t rows = INT64_MAX, most_parts = 1;
  for (const Op* product : products) {
    rows = std::min(rows, product->result()->shape()[0]);
    most_parts = std::max(most_parts, product->result()->type.size() / 128);
  }
  for (const int warps : {rows == 192 ? 12 : rows % 128 == 0 ? 8 : 4, 8}) {
    const auto gets_warpgroups = [&](const Op* product) { return best_mma(kernel, *product, warps).atom->warps() > 1; };
    if (llvm::all_of(products, gets_warpgroups)) return warps;
  }
  constexpr int kComfortable = 160;
  int warps = static_cast<int>(std::min<int64_t>(most_parts, 4));
  while (warps < 8 && product_registers(kernel, kernel.body, warps) > kComfortable) warps *= 2;
  return warps;
}

/// Four warps, more if threads would hold over 40 elements each, fewer if they would have nothing to vectorise. A sort
/// starts from one, since its steps are cheapest within a thread.
int warps_for_tiles(int64_t largest, bool sorts) {
  int warps = sorts ? 1 : 4;
  while (warps < kMostWarps && largest > 40 * kWarpSize * warps) warps *= 2;
  while (warps > 1 && largest < 4 * kWarpSize * warps) warps /= 2;
  return warps;
}

/// Rows of three channels divide among a multiple of three warps. Otherwise each thread would hold three short runs,
/// and read the margins of each.
int fit_to_windows(const Kernel& kernel, int warps) {
  std::vector<Op*> windows = collect(kernel.body, OpKind::Window);
  llvm::erase_if(windows, [](const Op* window) { return role_of(*window) || !is_shifted_window(*window); });
  if (windows.empty() || warps < 4) return warps;
  const int fewer = warps / 4 * 3;
  const auto gains = [&](const Op* window) {
    const Layout own = window_layout(*window, fewer), usual = window_layout(*window, warps);
    return own.registers() * fewer <= usual.registers() * warps &&
           reads_of_window(*window, own) * fewer * 5 < reads_of_window(*window, usual) * warps * 4;
  };
  return llvm::all_of(windows, gains) ? fewer : warps;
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

int preferred_warps(const Kernel& kernel, std::vector<Op*> products) {
  llvm::erase_if(products, [](const Op* product) { return role_of(*product); });
  if (!products.empty()) return warps_for_products(kernel, products);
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
  return fit_to_windows(kernel, warps_for_tiles(largest, !collect(kernel.body, OpKind::Sort).empty()));
}

int choose_warps(Kernel& kernel, const Plan& plan, llvm::ArrayRef<Op*> products) {
  const int fewest = fewest_warps(kernel);
  if (const auto hint = plan.pinned.warps) {
    if (*hint >= fewest && *hint <= kMostWarps) return static_cast<int>(*hint);
    reject_hint(kernel, kWarpsHint,
                *hint >= 1 && *hint < fewest ? cat("its roles or its per-thread code take ", fewest, " warps")
                                             : cat("a block has 1 to ", kMostWarps, " warps"));
  }
  return std::max(plan.warps ? plan.warps : preferred_warps(kernel, products), fewest);
}

}  // namespace

void plan_warps(Kernel& kernel, const Plan& plan) {
  std::vector<Op*> products = collect(kernel.body, OpKind::Mma);
  llvm::erase_if(products, [](const Op* product) { return !is_on_tensor_cores(*product); });
  kernel.schedule.cluster = kernel.signature.cluster;
  kernel.schedule.warps = choose_warps(kernel, plan, products);
  for (const Op* specialize : collect(kernel.body, OpKind::Specialize)) {
    // Only whole warpgroups give registers away.
    if (warps_short_of_registers(kernel, *specialize)) kernel.schedule.warps = (kernel.schedule.warps + 3) / 4 * 4;
  }
}

}  // namespace tile2cu::transforms
