// Turns the differences that read box sums out of a table of running sums of integers into sliding sums, if nothing
// else needs the table. Its scans cross threads, and it would go through shared memory whole and wide.
//
//   %table: i32[49] = scan %x                                 %part: i32[48] = window %x, 1
//   %box: i32[17] = sub (window %table, 32),         ->       %box: i32[17] = slide width=32 math=add %part
//                       (window %table, 0)
#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "ir/analysis/signs.h"
#include "ir/builder.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

bool is_running_sum(const Op* op) {
  const Op* step = op && op->is(OpKind::Scan) ? sole_step_of(*op) : nullptr;
  return step && step->is(Math::Add) && step->result()->element().is_integer() &&
         step->result()->element().bytes() >= 4;
}

bool adds_or_subtracts(const Op& op) { return op.is(Math::Add) || op.is(Math::Sub); }

/// A window of the table, as a term of a sum.
struct Corner {
  Shape offsets;
  bool is_negative;
};

/// Whether `value` is a sum of nothing but windows of `table`, whose parts serve nothing else.
bool collect_corners(const Value* value, const Value* table, bool is_negative, llvm::SmallVectorImpl<Corner>& corners) {
  const Op* op = value->op();
  if (op && op->is(OpKind::Window) && op->operand(0) == table && product(op->as<Steps>().steps) == 1) {
    Corner& corner = corners.emplace_back(Corner{{}, is_negative});
    for (const Value* offset : op->operands().drop_front()) corner.offsets.push_back(integer_of(offset).value_or(-1));
    return *llvm::min_element(corner.offsets) >= 0;
  }
  return op && adds_or_subtracts(*op) && llvm::all_of(llvm::enumerate(op->operands()), [&](const auto& operand) {
           const Value* term = operand.value();
           return term->uses().size() == 1 && term->type == value->type &&
                  collect_corners(term, table, is_negative != (op->is(Math::Sub) && operand.index() == 1), corners);
         });
}

/// The sum that takes in all windows of `table`, with them; null if there is none.
Value* sum_of_corners(const Value* table, llvm::SmallVectorImpl<Corner>& corners) {
  const Op* window = table->uses().front().user;
  if (!window->is(OpKind::Window)) return nullptr;
  for (Value* sum = window->result(); sum->uses().size() == 1 && adds_or_subtracts(*sum->uses().front().user);) {
    sum = sum->uses().front().user->result();
    corners.clear();
    if (!collect_corners(sum, table, false, corners)) break;
    if (corners.size() == table->uses().size()) return sum;
  }
  return nullptr;
}

/// Whether it has replaced the table's use.
bool slide_instead(const Value* table) {
  llvm::SmallVector<Corner, 4> corners;
  Value* box = table->uses().empty() ? nullptr : sum_of_corners(table, corners);
  if (!box) return false;
  Shape low = corners.front().offsets, high = low;
  for (const Corner& corner : corners) {
    for (const auto [least, most, offset] : llvm::zip(low, high, corner.offsets))
      std::tie(least, most) = std::pair(std::min(least, offset), std::max(most, offset));
  }

  // The table was scanned once along each axis on which the corners differ, the innermost first here.
  llvm::SmallVector<int, 2> axes;
  Value* elements = table->op()->result();
  const auto count = static_cast<size_t>(
      llvm::count_if(llvm::zip(low, high), [](const auto& ends) { return std::get<0>(ends) != std::get<1>(ends); }));
  for (; axes.size() < count; elements = elements->op()->operand(0)) {
    if (!is_running_sum(elements->op()) || (elements != table && elements->uses().size() != 1)) return false;
    const int axis = elements->op()->as<Reduction>().axis;
    if (low[axis] == high[axis] || llvm::is_contained(axes, axis)) return false;
    axes.insert(axes.begin(), axis);
  }
  // Each corner is there once, and changes its sign with each low end.
  const auto is_wrong = [&](const Corner& corner) {
    const auto is_at = [&](const Shape& end) { return [&](int axis) { return corner.offsets[axis] == end[axis]; }; };
    const auto lows = llvm::count_if(axes, is_at(low));
    return lows + llvm::count_if(axes, is_at(high)) != std::ssize(axes) || corner.is_negative != (lows % 2 == 1) ||
           llvm::count_if(corners, [&](const Corner& other) { return other.offsets == corner.offsets; }) != 1;
  };
  if (axes.empty() || corners.size() != size_t{1} << axes.size() || llvm::any_of(corners, is_wrong)) return false;

  Builder builder(box->op());
  Shape shape = box->shape();
  for (const int axis : axes) shape[axis] += high[axis] - ++low[axis];
  Values offsets;
  for (const int64_t offset : low) offsets.push_back(builder.integer(Scalar::I32, offset));
  Value* sums = builder.window(elements, shape, offsets, Shape(shape.size(), 1));
  for (const int axis : axes) {
    shape[axis] = box->shape()[axis];
    const Sliding sliding{axis, high[axis] - low[axis] + 1, Math::Add};
    sums = builder.create(OpKind::Slide, {sums}, {Type{box->element(), shape}}, sliding)->result();
  }
  sums->name = box->name;
  box->replace_uses_with(sums);
  return true;
}

}  // namespace

void slide_box_sums(Kernel& kernel, const Plan& /*plan*/) {
  bool has_changed = false;
  for (const Op* scan : collect(kernel.body, OpKind::Scan))
    has_changed |= is_running_sum(scan) && slide_instead(scan->result());
  if (has_changed) remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
