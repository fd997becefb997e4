// Gives interleaved data one form, however the program spells it: a tile with short axes for the members of a cell,
// which is taken apart by `extract` and put together by `cat`. Layouts can then keep each cell in one thread.
//
// Short loops over the members are unrolled. Accesses of all members become one. Windows and gathers that only choose
// the same members of every cell become equal parts; those of a halo stay as they are.
//
//   %even = load shape=[64] base=%p (stride=2)           %both = load shape=[64, 2] base=%p (stride=2) (stride=1)
//   %odd = load shape=[64] base=%p+1 (stride=2)    ->    %even = reshape (window %both, 0, 0)
//                                                        %odd = reshape (window %both, 0, 1)
//   %green: u8[64] = window steps=[3] %row, 1      ->    %green = reshape (window (reshape %row), 0, 1)
#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"
#include "transforms/analysis/dependence.h"
#include "transforms/layout/cells.h"
#include "transforms/layout/windows.h"
#include "transforms/passes.h"
#include "transforms/simplify/unroll.h"
#include "transforms/tile/access_groups.h"
#include "transforms/tile/member_choices.h"

namespace tile2cu::transforms {
namespace {

bool walks_members(Op& loop) {
  if (*trip_count(loop) > kLongestCellAxis) return false;
  const Dependence variation(loop.region(), {loop.region().argument(0)});
  const auto varies = [&](const Value* value) { return variation.contains(value); };
  return llvm::any_of(loop.region().ops(), [&](const Op* op) {
    if (op->is(OpKind::Window))
      return member_choices(*op, /*any_offsets=*/true) && !varies(op->operand(0)) &&
             llvm::any_of(op->operands(), varies);
    if (cell_stride(*op) < *trip_count(loop)) return false;
    const Access access = access_of(*op);
    return varies(access.base) || llvm::any_of(access.dimensions, [&](const Dimension& dimension) {
             return integer_of(dimension.stride) == 1 && varies(dimension.origin);
           });
  });
}

bool replace_choices(const Kernel& kernel) {
  std::vector<Op*> choosers;
  walk(kernel.body, [&](Op& op) {
    if ((op.is(OpKind::Gather) || is_shifted_window(op)) && stays_in_registers(op)) choosers.push_back(&op);
  });
  for (Op* op : choosers) {
    Builder builder(op);
    Value* chosen =
        builder.reshape(choose_members(builder, op->operand(0), *member_choices(*op)), op->result()->shape());
    if (chosen->name.empty()) chosen->name = op->result()->name;
    op->result()->replace_uses_with(chosen);
  }
  return !choosers.empty();
}

}  // namespace

void deinterleave(Kernel& kernel, const Plan& plan) {
  bool has_groups = false;
  // Only `collapse-axes` gives a group its vectors, and it leaves kernels with products alone.
  if (collect(kernel.body, OpKind::Mma).empty()) {
    unroll_loops(kernel, plan, walks_members);
    has_groups = merge_access_groups(kernel);
  }
  if (replace_choices(kernel) || has_groups) simplify(kernel, plan);
}

}  // namespace tile2cu::transforms
