#include "transforms/layout/operand_layouts.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/MathExtras.h>

#include <array>
#include <numeric>

#include "ir/analysis/effects.h"
#include "ir/mma_groups.h"
#include "transforms/layout/flow.h"
#include "transforms/layout/vectors.h"
#include "transforms/memory/tensor_maps.h"

namespace tile2cu::transforms {
namespace {

/// How the lanes and the warps divide one axis of the sums, and what that leaves to each thread.
struct AxisShare {
  int64_t lanes, warps, registers;
};

/// The division in which a thread's sums are nearest to a square, so that each element that it reads serves the most.
/// It reads so many first and second `operands`.
std::optional<std::array<AxisShare, 2>> squarest_shares(llvm::ArrayRef<int64_t> shape, int64_t warps,
                                                        std::array<int64_t, 2> operands) {
  std::optional<std::array<AxisShare, 2>> best;
  int64_t fewest = INT64_MAX;
  for (const int64_t row_lanes : {4, 8, 2, 16}) {
    for (int64_t row_warps = warps; row_warps > 0; --row_warps) {
      const int64_t column_lanes = kWarpSize / row_lanes, column_warps = warps / row_warps;
      const int64_t rows = shape[0] / (row_lanes * row_warps), columns = shape[1] / (column_lanes * column_warps);
      const int64_t reads = rows * operands[0] + columns * operands[1];
      if (rows * columns * warps * kWarpSize != product(shape) || reads >= fewest) continue;
      fewest = reads;
      best = {{{row_lanes, row_warps, rows}, {column_lanes, column_warps, columns}}};
    }
  }
  return best;
}

/// A patch of sums for each thread, if they are enough to be worth a layout that suits nothing else.
std::optional<Layout> register_tiles(const Op& product, int warps) {
  constexpr int64_t kFewestSums = 16, kFewestTerms = 8;
  const Type& sum = product.result()->type;
  const auto matrix = llvm::ArrayRef(sum.shape).take_back(2);
  // The members of a batch go to different warps first.
  const int row_axis = sum.rank() - 2;
  const int64_t members = sum.size() / ir::product(matrix), member_warps = warps / std::gcd<int64_t>(members, warps);
  if (ir::product(matrix) < kFewestSums * member_warps * kWarpSize || product.operand(0)->shape().back() < kFewestTerms)
    return std::nullopt;
  std::array<int64_t, 2> operands{1, 1};
  const auto group = mma_group_of(*product.result()->op());
  for (const Op* other : llvm::drop_begin(group)) ++operands.at(1 - *common_operand(*group.front(), *other));
  const auto shares = squarest_shares(matrix, member_warps, operands);
  if (!shares) return std::nullopt;
  const auto [rows, columns] = *shares;
  // An operand whose rows run across k is read in vectors of neighbours. Of the other kind, neighbouring lanes take
  // neighbouring rows, which a swizzle spreads over all banks.
  const int64_t widest = kVectorBytes / sum.element.bytes();
  const int64_t row_run = is_loaded_along(product.operand(0), row_axis) ? std::gcd(rows.registers, widest) : 1;
  const int64_t column_run = is_loaded_along(product.operand(1), row_axis) ? 1 : std::gcd(columns.registers, widest);
  // Shared memory serves a vector in half the cycles if lanes 1 apart, or lanes 2 apart, always read the same one.
  // With the warp as the top digit, nvcc sees that a thread's rows share their swizzle.
  const int64_t groups = warps / member_warps;
  const std::array<Layout::Digits, 3> axes{
      {{{Owner::Warp, groups, member_warps}, {Owner::Register, members / groups, 16}},
       {{Owner::Register, row_run, 4},
        {Owner::Lane, 2, 1},
        {Owner::Lane, rows.lanes / 2, 2 * columns.lanes},
        {Owner::Register, rows.registers / row_run, 8},
        {Owner::Warp, rows.warps, columns.warps}},
       {{Owner::Register, column_run, 1},
        {Owner::Lane, columns.lanes, 2},
        {Owner::Register, columns.registers / column_run, 2},
        {Owner::Warp, columns.warps, 1}}}};
  return Layout(llvm::ArrayRef(axes).take_back(sum.rank()));
}

}  // namespace

bool is_loaded_along(const Value* tile, int axis) {
  const Op* op = tile->op();
  for (; op && !op->is(OpKind::Load); op = tile->op()) {
    if (op->is(OpKind::Permute)) {
      axis = op->as<AxisOrder>().order[axis];
    } else if (op->is(OpKind::Reshape)) {
      const auto axes = match_axes(tile->shape(), op->operand(0)->shape());
      axis = axes ? (*axes)[axis] : -1;
    } else if (!op->is(OpKind::Elementwise)) {
      return false;
    }
    const auto* next =
        llvm::find_if(op->operands(), [&](const Value* value) { return value->type.size() == tile->type.size(); });
    if (axis < 0 || next == op->operands().end() || (*next)->type.is_scalar()) return false;
    tile = *next;
  }
  return op && contiguous_axis(*op) == axis;
}

std::optional<Layout> fragment_layout(const Op& product) {
  const auto& split = product.as<MmaAttributes>();
  const Type& type = product.operand(0)->type;
  if (split.atom->path == OperandPath::Loads || split.column_warps != 1 || is_scaled(product)) return std::nullopt;
  return split.atom->first_operand_layout(type.shape, split.row_warps);
}

bool is_computed(const Value* operand) {
  while (operand->op() && rearranges(*operand->op())) operand = operand->op()->operand(0);
  return defined_by(operand, OpKind::Elementwise) || defined_by(operand, OpKind::Concatenate);
}

bool passes_through_registers(const Kernel& kernel, const Op& product, unsigned index) {
  const Value* operand = product.operand(index);
  const Value* tile = operand;
  while (tile->op() && rearranges(*tile->op())) tile = tile->op()->operand(0);
  if (!enclosing_loop(product) || tile->block() != product.block()) return false;
  // Bytes that lie the wrong way round would be read one by one.
  if (!atom_of(product).can_transpose && is_loaded_along(operand, static_cast<int>(index)))
    return operand->element().bytes() > 1;
  return is_computed(tile) && !rounded_load(kernel, tile);
}

bool wants_fragments(const Kernel& kernel, const Op& product) {
  return fragment_layout(product) && passes_through_registers(kernel, product, 0);
}

std::optional<Layout> turning_layout(const Value* operand, int k_axis, int warps) {
  const int across = 1 - k_axis;
  if (!is_loaded_along(operand, across)) return std::nullopt;
  const int64_t vector = std::min(kVectorBytes / operand->element().bytes(), fair_share(operand->type.size(), warps));
  Shape vectors = operand->shape();
  vectors[k_axis] /= vector;
  // A thread reads bytes as words and transposes them. Half the lanes go along k, which halves the conflicts of the
  // writes in the banks and doubles those of the reads.
  constexpr int64_t kWord = 4, kLanesAcross = 16;
  const bool takes_words = operand->element().bytes() == 1 && vectors[across] % (kWord * kLanesAcross) == 0 &&
                           vectors[k_axis] % 2 == 0 && product(vectors) % (kWord * kWarpSize * warps) == 0;
  if (takes_words) {
    vectors[across] /= kWord * kLanesAcross;
    vectors[k_axis] /= 2;
    const int64_t warps_along = std::gcd<int64_t>(vectors[k_axis], warps), warps_across = warps / warps_along;
    llvm::SmallVector<Layout::Digits, 2> axes(2);
    axes[k_axis] = {{Owner::Register, vector, 0},
                    {Owner::Lane, 2, 1},
                    {Owner::Warp, warps_along, 1},
                    {Owner::Register, vectors[k_axis] / warps_along, 2}};
    axes[across] = {{Owner::Register, kWord, 1},
                    {Owner::Lane, kLanesAcross, 2},
                    {Owner::Warp, warps_across, warps_along},
                    {Owner::Register, vectors[across] / warps_across, 3}};
    return Layout(axes);
  }
  const Layout spread = blocked_layout(vectors, {k_axis, across}, 1, warps);
  llvm::SmallVector<Layout::Digits, 2> axes{spread.digits(0), spread.digits(1)};
  axes[k_axis].insert(axes[k_axis].begin(), {Owner::Register, vector, 0});
  return Layout(axes);
}

std::optional<Layout> thread_mma_layout(const Op& product, int warps) {
  if (auto tiles = register_tiles(product, warps)) return tiles;
  const Type& sum = product.result()->type;
  const int columns = sum.rank() - 1, rows = columns - 1;
  const bool is_column = sum.shape[columns] == 1;
  const int across = is_column ? rows : columns;
  if (!is_loaded_along(product.operand(is_column ? 0 : 1), is_column ? columns : rows)) return std::nullopt;

  // Warps take the other axes first, so that a thread's share is a patch and each read serves several sums.
  const int64_t length = sum.shape[across], spare_warps = std::max<int64_t>(warps / (sum.size() / length), 1);
  Shape narrow = sum.shape;
  narrow[across] = std::min(length, kWarpSize * spare_warps);
  const Layout blocked = blocked_layout(narrow, llvm::to_vector(llvm::seq(sum.rank())), 1, warps);
  auto axes = llvm::map_to_vector(llvm::seq(sum.rank()), [&](int axis) { return blocked.digits(axis); });
  axes[across].push_back({Owner::Register, llvm::divideCeilSigned(length, blocked.extent(across)), 0});
  return Layout(axes);
}

}  // namespace tile2cu::transforms
