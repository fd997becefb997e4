// Windows and gathers that take the same members of every cell, such as one channel, or each pixel twice.
#pragma once

#include "ir/builder.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

/// On one axis: the tile is cut into cells of `size`, and each gives `members`, in that order.
struct MemberChoice {
  int64_t size = 1;
  Shape members{0};
};
using MemberChoices = llvm::SmallVector<MemberChoice, 3>;

/// For each axis, if `op` is such a window or gather, and the cells divide evenly among threads.
/// With `any_offsets`, a window's that are not known count as 0.
std::optional<MemberChoices> member_choices(const Op& op, bool any_offsets = false);

/// Whether the choice `op` needs no shared memory: nothing else reads its operand or its result from there.
bool stays_in_registers(const Op& op);

/// The chosen elements in row-major order, made by reshapes, equal parts, concatenations and broadcasts.
Value* choose_members(Builder& builder, Value* tile, llvm::ArrayRef<MemberChoice> choices);

}  // namespace tile2cu::transforms
