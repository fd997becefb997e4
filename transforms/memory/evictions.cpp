// Tells L2 what to keep, where no hint does. A part of an array that one loop of a block reads, and a later one reads
// again, stays until then, and what that later loop stores leaves first. So does what a block reads once, beside
// scattered atomics, so that their table stays.
//
//   for k { load base=%x ... }         for k { load eviction=last base=%x ... }
//   for k { load base=%x ... }    ->   for k { load eviction=first base=%x ... }
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include "ir/analysis/alias.h"
#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "transforms/analysis/dependence.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

bool is_in_global_memory(const Kernel& kernel, const Op& access) {
  return !may_be_shared(kernel, access.operand(0)) && !may_be_in_constant_bank(kernel, access.operand(0));
}

/// Whether two scalars are equal where the indices of their loops are.
bool correspond(const Value* a, const Value* b, const Op& first_loop, const Op& second_loop, int depth = 8) {
  if (a == b) return true;
  if (!a || !b || a->type != b->type || depth == 0) return false;
  if (a == first_loop.region().argument(0)) return b == second_loop.region().argument(0);
  const Op *one = a->op(), *other = b->op();
  return one && other && is_pure(*one) && one->kind == other->kind && are_equal(one->attributes, other->attributes) &&
         llvm::equal(one->operands(), other->operands(), [&](const Value* x, const Value* y) {
           return correspond(x, y, first_loop, second_loop, depth - 1);
         });
}

bool reads_again(const Op& first, const Op& second) {
  const Op *before = enclosing_loop(first), *after = enclosing_loop(second);
  if (!before || !after || !before->is(OpKind::For) || !after->is(OpKind::For) || second.parent() != after ||
      before->block() != after->block() || !before->is_before(*after))
    return false;
  const auto agree = [&](const Value* a, const Value* b) { return correspond(a, b, *before, *after); };
  const Access one = access_of(first), other = access_of(second);
  return agree(before->operand(0), after->operand(0)) && agree(before->operand(1), after->operand(1)) &&
         agree(one.base, other.base) && agree(one.offsets, other.offsets) &&
         llvm::equal(one.dimensions, other.dimensions, [&](const Dimension& a, const Dimension& b) {
           return agree(a.origin, b.origin) && agree(a.stride, b.stride);
         });
}

/// Whether its place changes along each axis of the grid that the kernel uses.
bool is_own_part(const Kernel& kernel, const Op& load) {
  const std::vector<Op*> ids = collect(kernel.body, OpKind::BlockId);
  const Access access = access_of(load);
  return !ids.empty() && llvm::all_of(std::array{0, 1, 2}, [&](int axis) {
    Values positions;
    for (const Op* id : ids) {
      if (id->as<Axis>().axis == axis) positions.push_back(id->result());
    }
    const Dependence on_block(kernel.body, positions);
    return positions.empty() || on_block.contains(access.base) ||
           llvm::any_of(access.dimensions,
                        [&](const Dimension& each) { return each.origin && on_block.contains(each.origin); });
  });
}

}  // namespace

void choose_evictions(Kernel& kernel, const Plan& /*plan*/) {
  constexpr int64_t kSmallestStream = 1024;
  constexpr size_t kMostLoads = 32;
  std::vector<Op*> loads;
  bool scatters = false;
  walk(kernel.body, [&](Op& op) {
    if (!is_access(op)) return;
    Eviction& eviction = op.as<AccessAttributes>().eviction;
    if (!is_in_global_memory(kernel, op)) {
      eviction = Eviction::Unspecified;
    } else if (op.is(OpKind::Atomic)) {
      scatters |= writes_global(op) && access_of(op).offsets != nullptr;
    } else if (op.is(OpKind::Load) && eviction == Eviction::Unspecified &&
               op.result()->type.bytes() >= kSmallestStream) {
      loads.push_back(&op);
    }
  });
  // Products tile their operands for L2 in ways of their own.
  if (loads.size() > kMostLoads || !collect(kernel.body, OpKind::Mma).empty()) return;
  llvm::SmallVector<const Op*> second_loops;
  for (Op* load : loads) {
    const bool returns = llvm::any_of(loads, [&](const Op* later) { return reads_again(*load, *later); });
    const bool has_returned = llvm::any_of(loads, [&](const Op* earlier) { return reads_again(*earlier, *load); });
    const bool streams = scatters && !access_of(*load).offsets && !is_array_written(kernel, *load);
    if (!(returns || has_returned || streams) || !is_own_part(kernel, *load)) continue;
    load->as<AccessAttributes>().eviction = returns ? Eviction::Last : Eviction::First;
    if (has_returned) second_loops.push_back(load->parent());
  }
  for (const Op* loop : second_loops) {
    for (Op* store : collect(loop->region(), OpKind::Store)) {
      Eviction& eviction = store->as<AccessAttributes>().eviction;
      if (eviction == Eviction::Unspecified && is_in_global_memory(kernel, *store)) eviction = Eviction::First;
    }
  }
}

}  // namespace tile2cu::transforms
