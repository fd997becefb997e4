#include "ir/schedule.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace tile2cu::ir {

int64_t Buffer::stage_bytes() const {
  const auto stored_rows = swizzle ? llvm::alignTo(rows(), 8) : rows() + spare_rows;
  return static_cast<int64_t>(llvm::alignTo(stored_rows * columns() * type.element.bytes(), alignment()));
}

int64_t Buffer::byte_offset(llvm::ArrayRef<int64_t> coordinates) const {
  int64_t row = 0;
  for (const int axis : llvm::drop_end(order)) row = row * type.shape[axis] + coordinates[axis];
  const int64_t byte = coordinates[column_axis()] * type.element.bytes();
  if (!swizzle) return row * columns() * type.element.bytes() + byte;
  const int64_t offset =
      (byte / swizzle * static_cast<int64_t>(llvm::alignTo(rows(), 8)) + row) * swizzle + byte % swizzle;
  return offset ^ (offset / 128 % (swizzle / 16) * 16);
}

bool is_view(const Op& op) {
  return op.is(OpKind::Broadcast) || op.is(OpKind::Reshape) || op.is(OpKind::Permute) || op.is(OpKind::Window) ||
         op.is(OpKind::Patches) || op.is(OpKind::Assume);
}

Op* slot_of(const Value* shared) {
  while (!shared->op()->is(OpKind::Slot)) shared = shared->op()->operand(0);
  return shared->op();
}

Buffer& buffer_of(const Value* shared) { return *slot_of(shared)->as<BufferRef>().buffer; }

AxisSource trace_axes(Value* value) {
  AxisSource source{value, {}};
  for (int axis = 0; axis < value->type.rank(); ++axis) source.axes.push_back(value->shape()[axis] == 1 ? -1 : axis);
  while (const Op* op = source.tile->op()) {
    std::optional<llvm::SmallVector<int, 4>> step;
    if (op->is(OpKind::Permute)) step = op->as<AxisOrder>().order;
    if (op->is(OpKind::Reshape)) step = match_axes(source.tile->shape(), op->operand(0)->shape());
    if (!step) break;
    for (int& axis : source.axes) axis = axis < 0 ? axis : (*step)[axis];
    source.tile = op->operand(0);
  }
  return source;
}

llvm::ArrayRef<Value*> shared_totals_of(const Op& op) {
  if (!is_combination(op) || !op.as<Reduction>().resumes_at) return {};
  const size_t count = op.region().argument_count() / 2;
  return op.operands().slice(is_scan(op) ? count : 0, count);
}

llvm::SmallVector<WeightedDigit, 4> reduction_order(const Op& op) {
  const auto& combination = op.as<Reduction>();
  llvm::SmallVector<WeightedDigit, 4> digits;
  int64_t weight = 1;
  for (const Digit& digit : combination.layout.digits(combination.axis)) {
    digits.push_back({digit, std::exchange(weight, weight * digit.extent)});
  }
  // Where the order is free, the least has to cross lanes and warps.
  if (!is_scan(op) && combination.commutative) {
    llvm::sort(digits, [](const WeightedDigit& a, const WeightedDigit& b) {
      return std::pair(a.digit.owner, a.weight) < std::pair(b.digit.owner, b.weight);
    });
  }
  return digits;
}

Layout::Digits lanes_with_own_totals(const Op& op, size_t position) {
  const Layout rest = op.as<Reduction>().layout.without_digits(op.as<Reduction>().axis);
  Layout::Digits digits;
  for (int axis = 0; axis < rest.rank(); ++axis) digits.append(rest.digits(axis));
  const auto order = reduction_order(op);
  for (const WeightedDigit& later : llvm::drop_begin(order, position + 1)) digits.push_back(later.digit);
  llvm::erase_if(digits, [](const Digit& digit) { return digit.owner != Owner::Lane; });
  return digits;
}

}  // namespace tile2cu::ir
