#include "transforms/layout/flow.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "ir/analysis/effects.h"
#include "ir/sorting.h"
#include "transforms/cost/parameters.h"
#include "transforms/layout/permutations.h"
#include "transforms/layout/vectors.h"
#include "transforms/layout/windows.h"
#include "transforms/memory/buffers.h"

namespace tile2cu::transforms {
namespace {

/// A window at fixed offsets may be a part of each thread's registers.
std::optional<Layout> layout_of_part(const Op& window, const Layout& whole) {
  std::optional<Layout> layout = whole;
  for (const auto [axis, length] : llvm::enumerate(window.result()->shape())) {
    if (!layout || length == window.operand(0)->shape()[axis]) continue;
    const auto offset = integer_of(window.operand(1 + axis));
    if (!offset || is_shifted_window(window) || window.as<Steps>().steps[axis] != 1 || *offset % length != 0)
      return std::nullopt;
    layout = layout->truncated(static_cast<int>(axis), length);
  }
  return layout;
}

/// Each thread holds its share of `part` once for each time that it goes into `whole`.
std::optional<Layout> repeated(const Layout& layout, const Shape& part, const Shape& whole) {
  auto axes = llvm::map_to_vector(llvm::seq(layout.rank()), [&](int axis) { return layout.digits(axis); });
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (part[axis] == whole[axis]) continue;
    int64_t period = layout.extent(axis);
    if (period != part[axis]) return std::nullopt;
    int64_t stride = layout.registers() + layout.rank() - axis;
    if (!axes[axis].empty() && axes[axis].back().owner == Owner::Register) {
      stride = axes[axis].back().stride;
      period /= axes[axis].pop_back_val().extent;
    } else if (period == 1 && axis == layout.rank() - 1) {
      // Interleaved parts are neighbours in memory, and so in the registers.
      stride = 0;
    }
    if (whole[axis] % period != 0) return std::nullopt;
    axes[axis].push_back({Owner::Register, whole[axis] / period, stride});
  }
  return Layout(axes);
}

}  // namespace

bool reads_from_shared(const Use& use) {
  const Op& user = *use.user;
  return use.index == 0 && ((user.is(OpKind::Gather) && !permuted_axis(user)) || reads_halo(user) ||
                            (user.is(OpKind::Sort) && gives_positions(user)));
}

bool is_only_read_from_shared(const Value* tile) { return llvm::all_of(tile->uses(), reads_from_shared); }

bool is_read_back(const Op& load) {
  return load.is(OpKind::Load) && llvm::none_of(load.operands(), needs_layout) &&
         llvm::any_of(load.result()->uses(), reads_from_shared) && !is_only_read_from_shared(load.result());
}

bool is_loaded_ahead_of_mma(const Op& load) {
  if (!load.is(OpKind::Load) || !enclosing_loop(load) || llvm::any_of(load.operands(), needs_layout)) return false;
  const int64_t bytes = load.result()->type.bytes();
  const auto needs_registers = [](const Op* op) {
    return op->is(OpKind::Elementwise) || (is_on_tensor_cores(*op) && !atom_of(*op).can_transpose);
  };
  return bytes >= kSmallestPrefetch && bytes <= kLargestPrefetch && contiguous_axis(load) >= 0 &&
         llvm::any_of(users_through_views(load.result()), needs_registers) &&
         llvm::any_of(load.block()->ops(), [](const Op* op) { return is_on_tensor_cores(*op); });
}

std::optional<Layout> layout_after(const Op& view, const Layout& operand) {
  if (view.is(OpKind::Window)) return layout_of_part(view, operand);
  if (view.is(OpKind::Permute)) return operand.permuted(view.as<AxisOrder>().order);
  return operand.reshaped(view.operand(0)->shape(), view.result()->shape());
}

std::optional<Layout> layout_before(const Op& view, const Layout& result) {
  if (view.is(OpKind::Window)) {
    const auto whole = repeated(result, view.result()->shape(), view.operand(0)->shape());
    return whole && layout_of_part(view, *whole) ? whole : std::nullopt;
  }
  if (!view.is(OpKind::Permute)) return result.reshaped(view.result()->shape(), view.operand(0)->shape());
  const auto& order = view.as<AxisOrder>().order;
  llvm::SmallVector<int, 4> inverse(order.size());
  for (const auto [position, axis] : llvm::enumerate(order)) inverse[axis] = static_cast<int>(position);
  return result.permuted(inverse);
}

std::optional<Layout> layout_of_joined_part(const Op& join, const Value& part, const Layout& whole) {
  const int axis = join.as<Axis>().axis;
  if (whole.extent(axis) != join.result()->shape()[axis]) return std::nullopt;
  return whole.truncated(axis, part.shape()[axis]);
}

std::optional<Layout> layout_of_joined(const Op& join, const Value& part, const Layout& layout) {
  return repeated(layout, part.shape(), join.result()->shape());
}

}  // namespace tile2cu::transforms
