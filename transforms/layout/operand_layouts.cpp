#include "transforms/layout/operand_layouts.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/MathExtras.h>

#include <numeric>

#include "ir/analysis/effects.h"
#include "transforms/layout/vectors.h"

namespace tile2cu::transforms {
namespace {

/// Whether `tile` is computed from a load whose neighbours in memory lie along `axis`.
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

}  // namespace

std::optional<Layout> fragment_layout(const Op& product) {
  const auto& split = product.as<MmaAttributes>();
  const Type& type = product.operand(0)->type;
  if (split.atom->path == OperandPath::Loads || split.column_warps != 1 || type.element.bytes() == 1)
    return std::nullopt;
  return split.atom->first_operand_layout(type.shape, split.row_warps);
}

bool wants_fragments(const Op& product) {
  // With the other operand at rest, the loop needs no barrier then.
  const Op* loop = enclosing_loop(product);
  return loop && fragment_layout(product) && defined_by(product.operand(0), OpKind::Elementwise) &&
         product.operand(0)->block() == product.block() &&
         !loop->region().contains(trace_axes(product.operand(1)).tile->block());
}

std::optional<Layout> turning_layout(const Value* operand, int k_axis, int warps) {
  const int across = 1 - k_axis;
  if (!is_loaded_along(operand, across)) return std::nullopt;
  const int64_t vector = std::min(kVectorBytes / operand->element().bytes(), fair_share(operand->type.size(), warps));
  Shape vectors = operand->shape();
  vectors[k_axis] /= vector;
  const Layout spread = blocked_layout(vectors, {k_axis, across}, 1, warps);
  llvm::SmallVector<Layout::Digits, 2> axes{spread.digits(0), spread.digits(1)};
  axes[k_axis].insert(axes[k_axis].begin(), {Owner::Register, vector, 0});
  return Layout(axes);
}

std::optional<Layout> layout_across_rows(const Op& product, int warps) {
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
