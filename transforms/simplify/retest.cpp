// Makes a comparison again after a barrier or a loop, if the tile that it tests is still needed there. Its flags would
// otherwise take as many registers as that tile, as in a compaction between the steps of its scan.
//
//   %flags = greater %x, %limit           %flags = greater %x, %limit
//   barrier                               barrier
//   use %flags, %x                        %y = pin %x; %again = greater %y, %limit; use %again, %y
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/clone.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// With fewer in each thread, half of a multiprocessor's warps are resident as it is.
constexpr int64_t kFewestFlags = 24;

Value* only_held_operand(const Op& op) {
  Value* held = nullptr;
  for (Value* operand : op.operands()) {
    if (operand->storage != Storage::Registers || operand == held) continue;
    if (held) return nullptr;
    held = operand;
  }
  return held;
}

/// The tile whose comparison gives `flags`, perhaps as numbers; null for any other value.
Value* tested_tile(const Value* flags) {
  const Op* op = flags && flags->storage == Storage::Registers ? defined_by(flags, OpKind::Elementwise) : nullptr;
  Value* held = op ? only_held_operand(*op) : nullptr;
  if (!held || held->block() != flags->block() || held->layout != flags->layout || held->type.shape != flags->shape())
    return nullptr;
  if (held->element().is_bool()) return tested_tile(held);
  const bool fills_registers = llvm::is_contained({Scalar::F32, Scalar::I32, Scalar::U32}, held->element()) &&
                               held->layout.registers() >= kFewestFlags;
  // A pin would hide the range by which computed integers can be paired.
  const bool may_pair = held->element().is_integer() && held->op() && is_pure(*held->op());
  return is_comparison(op->as<Arithmetic>().math) && fills_registers && !may_pair ? held : nullptr;
}

class Retester {
 public:
  explicit Retester(Block& block) : block_(block) {}

  bool run() {
    for (Op* op : block_.ops()) {
      if (is_loop(*op) || op->is(OpKind::Barrier)) {
        gap_ = op;
      } else if (gap_) {
        visit(*op, *op);
        for (const auto& region : op->regions()) walk(*region, [&](Op& inner) { visit(inner, *op); });
      }
    }
    return has_changed_;
  }

 private:
  bool is_before_gap(const Value& value) const {
    return value.block() == &block_ && (!value.op() || value.op()->is_before(*gap_));
  }

  /// `place` is the operation of the block in which `user` stands.
  void visit(Op& user, Op& place) {
    for (const auto [index, flags] : llvm::enumerate(user.operands())) {
      Value* tile = tested_tile(flags);
      if (tile && is_before_gap(*flags) && is_used_from(*tile, place)) retest(*tile, place);
    }
  }

  bool is_from(const Use& use, const Op& place) const { return !use.user->ancestor_in(&block_)->is_before(place); }

  bool is_used_from(const Value& tile, const Op& place) const {
    return llvm::any_of(tile.uses(), [&](const Use& use) { return is_from(use, place); });
  }

  void retest(Value& tile, Op& place) {
    Builder builder(&place);
    // nvcc would take the new comparisons for the old ones.
    replace_from(place, tile, builder.create(OpKind::Pin, {&tile}, {tile.type})->result()->describe_as(tile), builder);
    has_changed_ = true;
  }

  /// Gives the uses of `old` from `place` on to `fresh`, and does the same for the flags that are made from it.
  void replace_from(Op& place, Value& old, Value& fresh, Builder& builder) const {
    for (const Use& use : llvm::to_vector(old.uses())) {
      if (is_from(use, place)) {
        use.user->set_operand(use.index, &fresh);
      } else if (use.user->is(OpKind::Elementwise) && use.user->block() == &block_ && tested_tile(use.user->result())) {
        Cloner cloner;
        cloner.map(&old, &fresh);
        replace_from(place, *use.user->result(), *cloner.clone(*use.user, builder)->result(), builder);
      }
    }
  }

  Block& block_;
  Op* gap_ = nullptr;
  bool has_changed_ = false;
};

}  // namespace

void retest_tiles(Kernel& kernel, const Plan& /*plan*/) {
  // A pin would make the threads wait for sums that are in flight.
  if (!collect(kernel.body, OpKind::Mma).empty()) return;
  std::vector<Block*> blocks{&kernel.body};
  walk(kernel.body, [&](Op& op) {
    for (const auto& region : op.regions()) blocks.push_back(region.get());
  });
  bool has_changed = false;
  for (Block* block : blocks) has_changed |= Retester(*block).run();
  if (has_changed) remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
