// Chooses the number of warps, and for each matrix product its instruction and how the warps share it.
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <numeric>

#include "ir/analysis/effects.h"
#include "ir/base/text.h"
#include "ir/builder.h"
#include "ir/roles.h"
#include "transforms/cost/budget.h"
#include "transforms/layout/select_mma.h"
#include "transforms/layout/windows.h"
#include "transforms/passes.h"
#include "transforms/remarks.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

constexpr int kMostWarps = 32;
constexpr const char* kWarpsHint = "num_worker_warps_per_cta";

/// Tensor cores know neither batches nor sums of 16 bits.
void normalize(Op& product) {
  Builder builder(&product);
  const Type type = product.result()->type;
  const bool is_single = type.rank() == 3 && type.shape[0] == 1;
  if (!is_single && type.element != Scalar::F16) return;
  Values operands(product.operands());
  for (Value*& operand : operands) {
    if (is_single) operand = builder.reshape(operand, llvm::ArrayRef(operand->shape()).drop_front());
  }
  Value* start = builder.convert(operands[2], type.element == Scalar::F16 ? Scalar::F32 : type.element);
  Value* sum = builder.reshape(builder.convert(builder.mma(operands[0], operands[1], start), type.element), type.shape);
  sum->name = product.result()->name;
  product.result()->replace_uses_with(sum);
  product.erase();
}

/// Whether the first operand of one product is computed from the result of another.
bool has_chained_products(llvm::ArrayRef<Op*> products) {
  llvm::DenseSet<const Value*> seen;
  Values work;
  for (const Op* product : products) work.push_back(product->operand(0));
  while (!work.empty()) {
    const Op* op = work.pop_back_val()->op();
    if (op && op->is(OpKind::Mma)) return true;
    if (!op || !(op->is(OpKind::Elementwise) || is_view(*op))) continue;
    llvm::copy_if(op->operands(), std::back_inserter(work),
                  [&](const Value* value) { return seen.insert(value).second; });
  }
  return false;
}

/// wgmma needs 64 rows but only 8 columns, so a product of few rows is made as its transpose.
Op* swap_if_short(const Kernel& kernel, Op* product) {
  const Shape& shape = product->result()->shape();
  if (!kernel.target().has_wgmma || shape[0] >= 64 || shape[0] % 8 != 0 || shape[1] % 64 != 0) return product;
  Builder builder(product);
  Values turned;
  for (Value* operand : product->operands()) turned.push_back(builder.permute(operand, {1, 0}));
  Value* sum = builder.mma(turned[1], turned[0], turned[2]);
  Value* result = builder.permute(sum, {1, 0});
  sum->name = result->name = product->result()->name;
  product->result()->replace_uses_with(result);
  product->erase();
  return sum->op();
}

/// A sum that a loop carries transposed or reshaped, only to undo that for each product, is carried as the product has
/// it.
void carry_turned(Op& loop, unsigned index) {
  const IterArg iter_arg = carried(loop, index);
  const Op* back = iter_arg.next_value()->op();
  if (!back || !(back->is(OpKind::Permute) || back->is(OpKind::Reshape))) return;
  if (!defined_by(back->operand(0), OpKind::Mma) || iter_arg.argument->uses().size() != 1) return;
  const Op* forth = iter_arg.argument->uses()[0].user;
  if (forth->kind != back->kind || forth->result()->type != back->operand(0)->type) return;
  if (back->is(OpKind::Permute) && back->result()->type.rank() != 2) return;
  const auto like = [](Builder builder, const Op* view, Value* tile) {
    return view->is(OpKind::Permute) ? builder.permute(tile, {1, 0}) : builder.reshape(tile, view->result()->shape());
  };
  Value* turned = add_carried(loop, like(Builder(&loop), forth, iter_arg.initial_value()));
  turned->name = iter_arg.argument->name;
  forth->result()->replace_uses_with(turned);
  loop.region().yield()->add_operand(back->operand(0));
  iter_arg.result->replace_uses_with(like(Builder::after(&loop), back, loop.results().back()));
}

/// `why` takes the obstacle, on a target with wgmma.
std::optional<MmaAttributes> on_warpgroups(const Kernel& kernel, const Op& product, int warps,
                                           Obstacle* why = nullptr) {
  const Shape& shape = product.result()->shape();
  const auto fail = [&](std::string reason, std::string remedy) {
    if (why) *why = {std::move(reason), std::move(remedy)};
    return std::nullopt;
  };
  if (!kernel.target().has_wgmma) return std::nullopt;
  if (shape[0] % 64 != 0) return fail(cat("M is ", shape[0]), "make it a multiple of 64");
  if (warps % 4 != 0)
    return fail(cat("it runs on ", warps, warps == 1 ? " warp" : " warps"), "ask for a multiple of 4");
  const int64_t row_groups = std::gcd<int64_t>(shape[0] / 64, warps / 4), column_groups = warps / 4 / row_groups;
  const int64_t unit = product.result()->element() == Scalar::I32 ? 16 : 8, widest = 256;
  // ptxas serialises wgmma that spills.
  const Op* role = role_of(product);
  const int at_launch = register_limit(role ? kernel.schedule.warps : warps + 4);
  // One instruction must fit the registers of the launch, with about 32 more for its operands.
  if (shape[1] / column_groups / 2 + 32 > at_launch ||
      product_registers(kernel, role ? role->region() : kernel.body, warps) >
          registers_for_products(kernel, product, warps))
    return fail(cat("the sums do not fit the registers of ", warps, " warps"), "use smaller tiles, or 8 warps");
  if (shape[1] % (unit * column_groups) != 0)
    return fail(cat("N is ", shape[1], ", on ", warps, " warps"), cat("make it a multiple of ", unit * column_groups));
  if (shape[1] / column_groups > widest)
    return fail(cat("N is ", shape[1], ", on ", warps, " warps"), cat("make it at most ", widest * column_groups));
  return MmaAttributes{MmaUnit::Warpgroup, 4 * row_groups, column_groups};
}

/// As many warps as the product divides into. Square parts read the least; whole rows let a chain stay in registers.
MmaAttributes on_warps(const Op& product, int warps, bool is_chained) {
  const Shape& shape = product.result()->shape();
  MmaAttributes best{MmaUnit::Warp};
  const auto merit = [&](const MmaAttributes& split) {
    return std::pair(split.row_warps * split.column_warps,
                     is_chained ? split.row_warps : -(shape[0] / split.row_warps + shape[1] / split.column_warps));
  };
  for (int64_t rows = 1; rows <= warps; ++rows) {
    if (warps % rows != 0 || llvm::divideCeilSigned(shape[0], kWarpTileRows) % rows != 0) continue;
    const MmaAttributes split{MmaUnit::Warp, rows, std::gcd(shape[1] / 8, warps / rows)};
    if (merit(split) > merit(best)) best = split;
  }
  return best;
}

int warps_for_products(const Kernel& kernel, llvm::ArrayRef<Op*> products) {
  int64_t rows = INT64_MAX, most_parts = 1;
  for (const Op* product : products) {
    rows = std::min(rows, product->result()->shape()[0]);
    most_parts = std::max(most_parts, product->result()->type.size() / 128);
  }
  if (kernel.target().has_wgmma) {
    for (const int warps : {rows == 192 ? 12 : rows % 128 == 0 ? 8 : 4, 8}) {
      if (llvm::all_of(products, [&](const Op* product) { return on_warpgroups(kernel, *product, warps).has_value(); }))
        return warps;
    }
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
  kernel.schedule.uses_workspace = plan.use_workspace;
  for (Op* product : collect(kernel.body, OpKind::Mma)) normalize(*product);
  std::vector<Op*> products = collect(kernel.body, OpKind::Mma);
  llvm::erase_if(products, [&](const Op* product) {
    const auto obstacle = plan.use_workspace ? lack_of_shared_memory() : tensor_core_obstacle(*product);
    if (obstacle) remark(kernel, *product, kTensorCores, *obstacle);
    return obstacle.has_value();
  });

  const bool is_chained = has_chained_products(products);
  for (Op*& product : products) product = is_chained ? product : swap_if_short(kernel, product);
  for (Op* loop : collect(kernel.body, OpKind::For)) {
    for (unsigned i = 0, count = loop->result_count(); i < count; ++i) carry_turned(*loop, i);
  }

  kernel.schedule.cluster = kernel.signature.cluster;
  kernel.schedule.warps = choose_warps(kernel, plan, products);
  for (const Op* specialize : collect(kernel.body, OpKind::Specialize)) {
    // Only whole warpgroups give registers away.
    if (warps_short_of_registers(kernel, *specialize)) kernel.schedule.warps = (kernel.schedule.warps + 3) / 4 * 4;
  }
  for (Op* product : products) {
    const int warps = warps_at(kernel, *product);
    Obstacle why;
    product->as<MmaAttributes>() =
        on_warpgroups(kernel, *product, warps, &why).value_or(on_warps(*product, warps, is_chained));
    if (!why.reason.empty()) remark(kernel, *product, kWgmma, why);
  }
  remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
