// Moves work out of the loops that do not change it, innermost loops first.
//
//   for %k {                          %scaled = mul %q, %scale
//     %scaled = mul %q, %scale        %groups = div %n, (max %width, 1)
//     %groups = div %n, %width        for %k { mma %scaled, ... }
//     mma %scaled, ...
//   }
//
// The operand of an MMA always moves, so that it is written to shared memory once. Other tiles move while the registers
// that they keep across the loop are few. Of scalars, the slow ones move; the others stay on their source lines, for
// nvcc to move. A division gets a harmless divisor for the case that the loop would not have reached it.
#include "transforms/simplify/licm.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/analysis/scalars.h"
#include "ir/analysis/slices.h"
#include "ir/builder.h"
#include "ir/roles.h"
#include "transforms/passes.h"
#include "transforms/simplify/cse.h"

namespace tile2cu::transforms {
namespace {

/// What hoisted tiles may add to the registers of a thread in one loop. Accumulators leave less room.
constexpr int64_t kSpareRegisters = 16, kSpareRegistersBesideMma = 4;

bool combines(const Op& op) { return op.is(OpKind::Reduce) || op.is(OpKind::Scan); }

/// The operands of `op`, and what its function takes from outside.
Values all_operands(const Op& op) {
  Values operands(op.operands());
  if (!combines(op)) return operands;
  walk(op.region(), [&](const Op& inner) {
    llvm::copy_if(inner.operands(), std::back_inserter(operands),
                  [&](const Value* value) { return value && !op.region().contains(value->block()); });
  });
  return operands;
}

/// nvcc leaves a division where it is once the loop has a barrier. In a persistent kernel, a block's place is one too.
bool is_slow_scalar(const Op& op) {
  if (op.is(OpKind::BlockId)) return true;
  if (!op.is(OpKind::Elementwise) || !op.result()->type.is_scalar()) return false;
  const Math math = op.as<Arithmetic>().math;
  return may_trap(op) || (math == Math::Div && op.result()->element().is_floating()) || is_library_function(math);
}

class Hoister {
 public:
  explicit Hoister(Op& loop) : loop_(loop) {}

  bool is_inside(const Value* value) const { return loop_.region().contains(value->block()); }

  bool is_invariant(const Value* value) {
    if (!is_inside(value)) return true;
    if (const auto known = known_.find(value); known != known_.end()) return known->second;
    const Op* op = value->op();
    const bool holds =
        op && may_move(*op) && llvm::all_of(all_operands(*op), [&](const Value* part) { return is_invariant(part); });
    return known_[value] = holds;
  }

  void hoist(Value* value) {
    if (!is_inside(value)) return;
    Op& op = *value->op();
    const bool needs_guard = may_trap(op) && !is_safe_division(op);
    for (Value* operand : all_operands(op)) hoist(operand);
    op.move_before(&loop_);
    if (needs_guard) guard(op);
  }

 private:
  bool may_move(const Op& op) {
    if (combines(op)) {
      bool is_plain = true;
      walk(op.region(),
           [&](const Op& inner) { is_plain &= !has_effect(inner) && !is_access(inner) && !may_trap(inner); });
      return is_plain;
    }
    // The loop may not run. Promised bounds, and positions in a tile, then mean nothing.
    if (op.is(OpKind::Assume)) return !op.as<Promise>().lowest && !op.as<Promise>().highest;
    const auto is_constant = [](const Value* offset) { return integer_of(offset).has_value(); };
    if (op.is(OpKind::Window)) return llvm::all_of(op.operands().drop_front(), is_constant);
    if (!may_trap(op)) return is_pure(op) && !op.is(OpKind::Gather);
    return op.result()->type.is_scalar() && (!may_overflow(op) || is_reached_at_once(op));
  }

  /// As the lowest number does, divided by -1.
  bool may_overflow(const Op& division) {
    const Element type = division.result()->element();
    return facts_.range(division.operand(0)).low == Range::of(type).low && facts_.range(division.operand(1)).low < 0;
  }

  /// Whether the first iteration is sure to come to `op`.
  bool is_reached_at_once(const Op& op) {
    if (!may_stop_) may_stop_ = !collect(loop_.region(), OpKind::Trap).empty();
    return op.parent() == &loop_ && !*may_stop_;
  }

  bool is_safe_division(const Op& division) {
    if (facts_.range(division.operand(1)).low > 0) return true;
    return is_reached_at_once(division) &&
           (loop_.is(OpKind::Loop) || facts_.range(loop_.operand(0)).high < facts_.range(loop_.operand(1)).low);
  }

  void guard(Op& division) {
    Builder builder(&division);
    Value* divisor = division.operand(1);
    Value* one = builder.integer(divisor->element(), 1);
    if (!divisor->element().is_signed_integer())
      return division.set_operand(1, builder.math(Math::Max, {divisor, one}));
    Value* is_needed = may_overflow(division) ? builder.math(Math::Less, loop_.operands().take_front(2))
                                              : builder.math(Math::NotEqual, divisor, 0);
    division.set_operand(1, builder.select(is_needed, divisor, one));
  }

  Op& loop_;
  ScalarAnalysis facts_;
  llvm::DenseMap<const Value*, bool> known_;
  std::optional<bool> may_stop_;
};

/// Estimates the registers that a thread gives to a tile throughout a loop, before there are layouts.
class RegisterShares {
 public:
  RegisterShares(const Kernel& kernel, const Op& loop) : warps_(std::max(warps_at(kernel, loop), 1)) {
    walk(loop.region(), [&](const Op& op) {
      for (const Value* value : op.results()) largest_ = std::max(largest_, value->type.size());
    });
  }

  int64_t of(const Value* tile) const {
    // A smaller tile is stretched, so that several threads hold each element: worst for a row beside an accumulator.
    const int64_t threads = warps_ * kWarpSize, size = tile->type.size();
    const int64_t holders = size >= largest_ ? threads : tile->shape().back() == 1 ? threads / 4 : 4;
    const int64_t elements = std::min(size / holders, std::max(size, largest_) / threads);
    return llvm::divideCeilSigned(std::max<int64_t>(elements, 1) * tile->element().bytes(), 4);
  }

 private:
  int64_t warps_, largest_ = 1;
};

/// The registers that the loop needs in addition if `tile` is computed before it.
int64_t added_registers(Value* tile, Op& loop, const RegisterShares& shares,
                        const llvm::DenseSet<const Value*>& recomputed) {
  const Slice slice(tile, &loop.region());
  const auto is_still_needed = [&](const Value* value) {
    return llvm::any_of(value->uses(), [&](const Use& use) {
      const Op* user = use.user->ancestor_in(loop.block());
      const bool moves = use.user->result_count() > 0 && slice.contains(use.user->result());
      return !moves && !(user && user->is_before(loop));
    });
  };
  const auto is_held = [&](const Value* value) { return !value->type.is_scalar() && !recomputed.contains(value); };
  int64_t added = 0;
  llvm::SmallDenseSet<const Value*> freed;
  for (const Value* value : llvm::make_filter_range(slice.values(), is_held)) {
    if (is_still_needed(value)) added += shares.of(value);
    for (Value* operand : llvm::make_filter_range(value->op()->operands(), is_held)) {
      if (operand->block() == loop.block() && !is_still_needed(operand) && freed.insert(operand).second)
        added -= shares.of(operand);
    }
  }
  return added;
}

bool hoist_from(const Kernel& kernel, Op& loop, const llvm::DenseSet<const Value*>& recomputed) {
  Hoister hoister(loop);
  bool has_changed = false, has_mma = false;
  const auto may_hoist = [&](const Value* value) { return hoister.is_inside(value) && hoister.is_invariant(value); };
  const auto hoist = [&](Value* value) {
    hoister.hoist(value);
    has_changed = true;
  };
  walk(loop.region(), [&](Op& op) {
    if (role_of(op) != role_of(loop)) return;
    if (is_slow_scalar(op) && may_hoist(op.result())) hoist(op.result());
    if (!op.is(OpKind::Mma)) return;
    has_mma = true;
    for (Value* operand : op.operands().take_front(2)) {
      Value* tile = trace_axes(operand).tile;
      if (defined_by(tile, OpKind::Elementwise) && may_hoist(tile)) hoist(tile);
    }
  });

  const RegisterShares shares(kernel, loop);
  int64_t spare = has_mma ? kSpareRegistersBesideMma : kSpareRegisters;
  // Last first, so that a long computation is judged by its result.
  const std::vector<Op*> body = loop.region().ops();
  for (Op* op : llvm::reverse(body)) {
    if (!(op->is(OpKind::Elementwise) || combines(*op)) || op->result_count() != 1) continue;
    Value* tile = op->result();
    if (tile->type.is_scalar() || recomputed.contains(tile) || !may_hoist(tile)) continue;
    const int64_t added = added_registers(tile, loop, shares, recomputed);
    if (added > spare) continue;
    spare -= added;
    hoist(tile);
  }
  return has_changed;
}

}  // namespace

bool hoist_if_invariant(Value* value, Op& loop) {
  Hoister hoister(loop);
  if (!hoister.is_invariant(value)) return false;
  hoister.hoist(value);
  return true;
}

void hoist_invariants(Kernel& kernel, const Plan& /*plan*/) {
  std::vector<Op*> loops;
  walk(kernel.body, [&](Op& op) {
    if (is_loop(op)) loops.push_back(&op);
  });
  const auto recomputed = coordinate_functions(kernel.body);
  bool has_changed = false;
  for (Op* loop : llvm::reverse(loops)) has_changed |= hoist_from(kernel, *loop, recomputed);
  if (has_changed) eliminate_common_subexpressions(kernel.body);
}

}  // namespace tile2cu::transforms
