#include "transforms/analysis/views.h"

#include <llvm/ADT/STLExtras.h>

#include <numeric>

#include "ir/analysis/slices.h"

namespace tile2cu::transforms {
namespace {

bool regroups(const Op& op) {
  return op.is(OpKind::Reshape) && !match_axes(op.operand(0)->shape(), op.result()->shape());
}

/// The axis of the result that an axis of the operand becomes, in a view that does not regroup.
int axis_after(const Op& view, int axis) {
  if (axis < 0) return axis;
  if (view.is(OpKind::Reshape)) return (*match_axes(view.operand(0)->shape(), view.result()->shape()))[axis];
  if (view.is(OpKind::Patches)) return axis + 1;
  if (!view.is(OpKind::Permute)) return axis;
  const auto& order = view.as<AxisOrder>().order;
  return static_cast<int>(llvm::find(order, axis) - order.begin());
}

int follow(const Value* bottom, int axis, const Value* view, Values& offsets) {
  if (view == bottom) return axis;
  const Op& op = *view->op();
  axis = follow(bottom, axis, op.operand(0), offsets);
  if (axis >= 0 && (op.is(OpKind::Window) || op.is(OpKind::Patches))) offsets.push_back(op.operand(1 + axis));
  return regroups(op) ? -1 : axis_after(op, axis);
}

}  // namespace

Value* bottom_of(Value* view) {
  bool has_passed_window = false;
  Value* bottom = view;
  for (const Op* op = view->op(); op; op = view->op()) {
    const bool passes = op->is(OpKind::ConvertLayout) || (is_view(*op) && !op->is(OpKind::Broadcast));
    if (!passes || op->operand(0)->type.is_scalar() || (has_passed_window && regroups(*op))) break;
    has_passed_window |= op->is(OpKind::Window);
    view = op->operand(0);
    // Only a `ConvertLayout` reads a shared tile without running over its end.
    if (view->storage != Storage::Shared) bottom = view;
  }
  return bottom;
}

Shape coordinates_in(const Value* bottom, const Value* view, Shape at) {
  for (; view != bottom; view = view->op()->operand(0)) {
    const Op& op = *view->op();
    const Shape& from = op.operand(0)->shape();
    Shape source = at;
    if (op.is(OpKind::Permute)) {
      for (const auto [axis, origin] : llvm::enumerate(op.as<AxisOrder>().order)) source[origin] = at[axis];
    } else if (op.is(OpKind::Window)) {
      for (size_t axis = 0; axis < from.size(); ++axis)
        source[axis] = integer_of(op.operand(1 + axis)).value_or(0) + at[axis] * op.as<Steps>().steps[axis];
    } else if (op.is(OpKind::Patches)) {
      const auto& [counts, steps] = op.as<PatchGrid>();
      source = from;
      for (int64_t axis = std::ssize(from) - 1, patch = at[0]; axis >= 0; patch /= counts[axis--])
        source[axis] = integer_of(op.operand(1 + axis)).value_or(0) + patch % counts[axis] * steps[axis] + at[1 + axis];
    } else if (regroups(op)) {
      int64_t flat = 0;
      for (const auto [length, coordinate] : llvm::zip(view->shape(), at)) flat = flat * length + coordinate;
      source = from;
      for (size_t axis = from.size(); axis-- > 0; flat /= from[axis]) source[axis] = flat % from[axis];
    } else if (op.is(OpKind::Reshape)) {
      source = from;
      for (int axis = 0; axis < static_cast<int>(from.size()); ++axis)
        source[axis] = from[axis] == 1 ? 0 : at[axis_after(op, axis)];
    }
    at = source;
  }
  return at;
}

Values offsets_along(const Value* bottom, int axis, const Value* view) {
  Values offsets;
  follow(bottom, axis, view, offsets);
  return offsets;
}

Value* replay(Value* view, const Value* bottom, Value* shared, Builder& builder) {
  if (view == bottom) return shared;
  const Op& op = *view->op();
  Values operands(op.operands());
  operands[0] = replay(op.operand(0), bottom, shared, builder);
  if (op.is(OpKind::ConvertLayout)) return operands[0];
  Value* result = builder.create(op.kind, operands, {view->type}, op.attributes)->result();
  result->storage = Storage::Shared;
  return result;
}

Columns columns_of(const Value* shared) {
  const Op& op = *shared->op();
  if (op.is(OpKind::Slot)) return {buffer_of(shared).column_axis(), buffer_of(shared).columns()};
  Columns columns = columns_of(op.operand(0));
  const Shape &from = op.operand(0)->shape(), &to = shared->shape();
  if (regroups(op)) {
    const bool is_last = columns.axis == static_cast<int>(from.size()) - 1 && columns.step == 1;
    return {is_last ? static_cast<int>(to.size()) - 1 : -1, std::gcd(columns.piece, std::gcd(from.back(), to.back())),
            false};
  }
  if (op.is(OpKind::Window) && !columns.is_box) columns.axis = -1;
  if (op.is(OpKind::Window) && columns.axis >= 0) columns.step *= op.as<Steps>().steps[columns.axis];
  if (op.is(OpKind::Patches) && columns.axis >= 0)
    columns.piece = std::gcd(columns.piece, op.as<PatchGrid>().steps[columns.axis]);
  columns.axis = axis_after(op, columns.axis);
  return columns;
}

bool is_displaced(const Value* shared, const SharedTransfer& transfer) {
  return transfer.shifted_step &&
         !is_constant_once_unrolled(offsets_along(slot_of(shared)->result(), buffer_of(shared).column_axis(), shared));
}

}  // namespace tile2cu::transforms
