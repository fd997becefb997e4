// Gives interleaved data one form, however the program spells it: a tile with short axes for the members of a cell,
// which is taken apart by `extract` and put together by `cat`. Layouts can then keep each cell in one thread.
//
// Short loops over the members are unrolled. Accesses of all members become one. Windows that only choose members, by
// their steps or on a short last axis, become equal parts; those of a halo stay as they are.
//
//   %even = load shape=[64] base=%p (stride=2)           %both = load shape=[64, 2] base=%p (stride=2) (stride=1)
//   %odd = load shape=[64] base=%p+1 (stride=2)    ->    %even = reshape (window %both, 0, 0)
//                                                        %odd = reshape (window %both, 0, 1)
//   %green: u8[64] = window steps=[3] %row, 1      ->    %green = reshape (window (reshape %row), 0, 1)
#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"
#include "transforms/analysis/dependence.h"
#include "transforms/layout/cells.h"
#include "transforms/layout/flow.h"
#include "transforms/layout/windows.h"
#include "transforms/passes.h"
#include "transforms/simplify/unroll.h"
#include "transforms/tile/access_groups.h"

namespace tile2cu::transforms {
namespace {

/// Whether a window takes one element of every few along `axis`, from end to end.
bool takes_every_nth(const Op& window, size_t axis) {
  const int64_t length = window.result()->shape()[axis], step = window.as<Steps>().steps[axis];
  return length > 1 && step > 1 && step <= kLongestCellAxis && length * step == window.operand(0)->shape()[axis];
}

/// Whether it takes the same members of every cell, and cuts nothing else.
bool chooses_members(const Op& window) {
  const Shape& whole = window.operand(0)->shape();
  return llvm::all_of(llvm::enumerate(window.result()->shape()), [&](const auto& each) {
    const auto [axis, length] = each;
    const bool is_in_cell =
        axis + 1 == whole.size() && whole[axis] <= kLongestCellAxis && product(whole) / whole[axis] >= kWarpSize;
    return length == whole[axis] || is_in_cell || takes_every_nth(window, axis);
  });
}

bool walks_members(Op& loop) {
  if (*trip_count(loop) > kLongestCellAxis) return false;
  const Dependence variation(loop.region(), {loop.region().argument(0)});
  const auto varies = [&](const Value* value) { return variation.contains(value); };
  return llvm::any_of(loop.region().ops(), [&](const Op* op) {
    if (op->is(OpKind::Window))
      return chooses_members(*op) && !varies(op->operand(0)) && llvm::any_of(op->operands(), varies);
    if (cell_stride(*op) < *trip_count(loop)) return false;
    const Access access = access_of(*op);
    return varies(access.base) || llvm::any_of(access.dimensions, [&](const Dimension& dimension) {
             return integer_of(dimension.stride) == 1 && varies(dimension.origin);
           });
  });
}

void replace_by_parts(const Op& window, Builder builder) {
  const Shape &whole = window.operand(0)->shape(), &wanted = window.result()->shape();
  Shape cells, part, starts;
  int64_t members = 1, step = 1;
  for (const auto [axis, length] : llvm::enumerate(wanted)) {
    const int64_t offset = length == whole[axis] ? 0 : *integer_of(window.operand(1 + axis));
    if (takes_every_nth(window, axis)) {
      cells.append({length, whole[axis] / length});
      part.append({length, 1});
      starts.append({0, offset});
      continue;
    }
    cells.push_back(whole[axis]);
    part.push_back(length == whole[axis] ? length : 1);
    starts.push_back(offset);
    if (length != whole[axis]) std::tie(members, step) = std::pair(length, window.as<Steps>().steps[axis]);
  }
  Value *tile = builder.reshape(window.operand(0), cells), *joined = nullptr;
  for (int64_t member = 0; member < members; ++member, starts.back() += step) {
    Values offsets;
    for (const int64_t start : starts) offsets.push_back(builder.integer(Scalar::I32, start));
    Value* next = builder.window(tile, part, offsets, Shape(part.size(), 1));
    joined = joined ? builder.concatenate(joined, next, static_cast<int>(part.size()) - 1) : next;
  }
  Value* chosen = builder.reshape(joined, wanted);
  chosen->name = window.result()->name;
  window.result()->replace_uses_with(chosen);
}

/// Whether nothing but the choice of members would send the tile to shared memory.
bool can_stay_in_registers(const Value* tile) {
  if (tile->op() && is_shifted_window(*tile->op())) return false;
  return llvm::all_of(tile->uses(), [](const Use& use) {
    const Op& user = *use.user;
    return !reads_from_shared(use) || (user.is(OpKind::Window) && chooses_members(user) && !is_halo(user.result()) &&
                                       llvm::all_of(user.operands().drop_front(), integer_of));
  });
}

bool replace_windows(const Kernel& kernel) {
  std::vector<Op*> windows = collect(kernel.body, OpKind::Window);
  llvm::DenseMap<const Value*, bool> stays;
  llvm::erase_if(windows, [&](const Op* window) {
    if (!is_shifted_window(*window)) return true;
    const auto [known, is_new] = stays.try_emplace(window->operand(0));
    if (is_new) known->second = can_stay_in_registers(window->operand(0));
    return !known->second;
  });
  for (Op* window : windows) replace_by_parts(*window, Builder(window));
  return !windows.empty();
}

}  // namespace

void deinterleave(Kernel& kernel, const Plan& plan) {
  // Tensor cores read their operands from shared memory, through windows as they are.
  if (!collect(kernel.body, OpKind::Mma).empty()) return;
  unroll_loops(kernel, plan, walks_members);
  const bool has_groups = merge_access_groups(kernel);
  if (replace_windows(kernel) || has_groups) simplify(kernel, plan);
}

}  // namespace tile2cu::transforms
