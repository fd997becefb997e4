// Shares each product on tensor cores among its warps. One whose atom does not suit these warps takes the next row of
// the target's table, and gets a remark.
//
//   schedule warps=8
//   %c: f32[128x64] = mma atom=wgmma.f16 %a, %b, %zero      becomes      mma atom=wgmma.f16 row_warps=8 %a, %b, %zero
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <numeric>

#include "ir/roles.h"
#include "transforms/cost/budget.h"
#include "transforms/layout/select_mma.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

/// For an atom that groups of warps issue. All groups take part, and one instruction covers a group's columns.
std::optional<MmaAttributes> among_groups(const Kernel& kernel, const Op& product, const MmaAtom& atom, int warps,
                                          Obstacle& why) {
  const Shape& shape = product.result()->shape();
  const auto fail = [&](std::string reason, std::string remedy) {
    why = {std::move(reason), std::move(remedy)};
    return std::nullopt;
  };
  if (shape[0] % atom.m != 0) return fail(cat("M is ", shape[0]), cat("make it a multiple of ", atom.m));
  if (warps % atom.warps() != 0)
    return fail(cat("it runs on ", warps, warps == 1 ? " warp" : " warps"),
                cat("ask for a multiple of ", atom.warps()));
  const int64_t groups = warps / atom.warps(), row_groups = std::gcd(shape[0] / atom.m, groups);
  const int64_t column_groups = groups / row_groups, columns = shape[1] / column_groups;
  // ptxas serialises wgmma that spills. Two groups leave the most registers for sums.
  constexpr int kBestWarps = 8;
  const Op* role = role_of(product);
  const int at_launch = register_limit(role ? kernel.schedule.warps : warps + atom.warps());
  // One instruction must fit the registers of the launch, with about 32 more for its operands.
  if (atom.warp_rows() * columns / kWarpSize + 32 > at_launch ||
      accumulator_registers_at(kernel, role ? role->region() : kernel.body, product, warps) >
          registers_for_products(kernel, product, warps))
    return fail(cat("the sums do not fit the registers of ", warps, " warps"),
                warps == kBestWarps ? "use smaller tiles" : cat("use smaller tiles, or ", kBestWarps, " warps"));
  const std::string width = cat("N is ", shape[1], ", on ", warps, " warps");
  if (shape[1] % (atom.n * column_groups) != 0)
    return fail(width, cat("make it a multiple of ", atom.n * column_groups));
  if (columns > atom.widest_n) return fail(width, cat("make it at most ", atom.widest_n * column_groups));
  return MmaAttributes{&atom, atom.warps() * row_groups, column_groups};
}

/// As many warps as the product divides into. Square parts read the least; whole rows let a chain stay in registers.
MmaAttributes among_warps(const Op& product, const MmaAtom& atom, int warps, bool is_chained) {
  const Shape& shape = product.result()->shape();
  const bool wants_rows = is_chained && atom.path != OperandPath::Loads;
  MmaAttributes best{&atom};
  const auto merit = [&](const MmaAttributes& split) {
    return std::pair(split.row_warps * split.column_warps,
                     wants_rows ? split.row_warps : -(shape[0] / split.row_warps + shape[1] / split.column_warps));
  };
  for (int64_t rows = 1; rows <= warps; ++rows) {
    if (warps % rows != 0 || llvm::divideCeilSigned(shape[0], atom.m) % rows != 0) continue;
    const MmaAttributes split{&atom, rows, std::gcd(shape[1] / atom.n, warps / rows)};
    if (merit(split) > merit(best)) best = split;
  }
  return best;
}

std::vector<Op*> products_on_tensor_cores(const Kernel& kernel) {
  std::vector<Op*> products = collect(kernel.body, OpKind::Mma);
  llvm::erase_if(products, [](const Op* product) { return !is_on_tensor_cores(*product); });
  return products;
}

/// `why` takes what speaks against the faster rows.
MmaAttributes first_that_suits(const Kernel& kernel, const Op& product, int warps, bool is_chained, Obstacle& why) {
  for (const MmaAtom* atom : atoms_for(kernel, product)) {
    if (atom->sums_in_tensor_memory() && !atom_of(product).sums_in_tensor_memory()) continue;
    if (!atom->uses_tensor_cores()) return {atom};
    if (atom->warps() == 1) return among_warps(product, *atom, warps, is_chained);
    if (const auto split = among_groups(kernel, product, *atom, warps, why)) return *split;
  }
  return {};
}

}  // namespace

MmaAttributes best_mma(const Kernel& kernel, const Op& product, int warps) {
  if (!is_on_tensor_cores(product)) return product.as<MmaAttributes>();
  Obstacle why;
  return first_that_suits(kernel, product, warps, has_chained_products(products_on_tensor_cores(kernel)), why);
}

void tile_mma(Kernel& kernel, const Plan& /*plan*/) {
  const std::vector<Op*> products = products_on_tensor_cores(kernel);
  const bool is_chained = has_chained_products(products);
  for (Op* product : products) {
    const llvm::StringRef fastest = atom_of(*product).instruction;
    Obstacle why;
    product->as<MmaAttributes>() = first_that_suits(kernel, *product, warps_at(kernel, *product), is_chained, why);
    if (!why.reason.empty()) remark(kernel, *product, fastest, why);
  }
}

}  // namespace tile2cu::transforms
