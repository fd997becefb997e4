// Makes changes of layout cheaper than a trip through shared memory. One that a loop does not change leaves the loop.
// A small tile that is loaded, or computed from such, is made again in the wanted layout. Elements that stay within
// their warp move by shuffles, or not at all.
//
//   %row: f32[1x32] shared = window %a, %j, %zero         %row: f32[1x32] {, r32} = shuffle %a, %j, %zero
//   %all: f32[1x32] {, r32} = convert_layout %row     ->
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/clone.h"
#include "ir/roles.h"
#include "transforms/cost/accesses.h"
#include "transforms/cost/conversions.h"
#include "transforms/layout/flow.h"
#include "transforms/layout/vectors.h"
#include "transforms/layout/windows.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

/// Such a user reads the buffer of the trip, or looks past the conversion.
bool is_wanted_in_shared(const Value* tile) {
  return llvm::any_of(tile->uses(), [](const Use& use) {
    const Op& user = *use.user;
    if (is_view(user)) return user.result()->storage == Storage::Shared || is_wanted_in_shared(user.result());
    return (user.is(OpKind::Mma) && use.index < 2) || reads_from_shared(use);
  });
}

/// Whether `value` is the same in each iteration of `loop`, given the views in `chain`, which would leave it.
bool is_invariant_view(const Value* value, const Op& loop, llvm::SmallVectorImpl<Op*>& chain) {
  // A part that stayed in registers throughout the loop would crowd them.
  constexpr int64_t kLargestPart = 1024;
  if (!loop.region().contains(value->block())) return true;
  Op* op = value->op();
  if (!op || !(is_view(*op) || op->is(OpKind::Constant))) return false;
  if (op->is(OpKind::Window) &&
      (value->type.size() > kLargestPart || !llvm::all_of(op->operands().drop_front(), integer_of)))
    return false;
  if (!llvm::all_of(op->operands(), [&](const Value* operand) { return is_invariant_view(operand, loop, chain); }))
    return false;
  chain.push_back(op);
  return true;
}

void hoist(Op& conversion) {
  for (Op* loop = conversion.parent(); loop && is_loop(*loop); loop = conversion.parent()) {
    llvm::SmallVector<Op*> chain;
    if (!is_invariant_view(conversion.operand(0), *loop, chain)) return;
    chain.push_back(&conversion);
    for (Op* op : chain) {
      if (loop->region().contains(op->block())) op->move_before(loop);
    }
  }
}

/// Makes a tile again in another layout. Each copy stands beside its original, so a load sees the same memory.
class Recomputation {
 public:
  Recomputation(Kernel& kernel, Assumptions& facts) : kernel_(kernel), facts_(facts) {}

  /// With `is_exact`, the order of the registers matters too.
  std::optional<Work> work(const Value* tile, const Layout& whole, bool is_exact) {
    // Larger tiles may be loaded ahead through a buffer, which then serves any layout.
    constexpr int64_t kLargestReload = 1024;
    if (!needs_layout(tile)) return Work{};
    const Layout layout = whole.sliced(tile->shape());
    if (serves(*tile, layout, is_exact)) return Work{};
    const Op* op = tile->op();
    if (!op || tile->storage != Storage::Registers || --operations_left_ < 0) return std::nullopt;
    if (rearranges(*op)) {
      const auto before = layout_before(*op, layout);
      return before ? work(op->operand(0), *before, true) : std::nullopt;
    }
    Work sum{.instructions = static_cast<double>(layout.registers())};
    if (op->is(OpKind::Load) && tile->type.bytes() <= kLargestReload) {
      sum = AccessPattern(*op, facts_).work(layout, warps_at(kernel_, *op));
    } else if (!op->is(OpKind::Elementwise) && !op->is(OpKind::Broadcast)) {
      return std::nullopt;
    }
    for (const Value* operand : op->operands()) {
      const auto own = work(operand, layout, false);
      if (!own) return std::nullopt;
      sum += *own;
    }
    return sum;
  }

  Value* make(Value* tile, const Layout& whole, bool is_exact) {
    if (!needs_layout(tile)) return tile;
    const Layout layout = whole.sliced(tile->shape());
    if (serves(*tile, layout, is_exact)) return tile;
    Op& op = *tile->op();
    Cloner copies;
    for (Value* operand : op.operands()) {
      if (needs_layout(operand) && copies[operand] == operand)
        copies.map(operand, make(operand, rearranges(op) ? *layout_before(op, layout) : layout, rearranges(op)));
    }
    Builder builder = Builder::after(&op);
    Op* copy = copies.clone(op, builder);
    copy->result()->layout = layout;
    if (copy->is(OpKind::Load)) set_transfer(*copy, layout, facts_);
    return copy->result();
  }

 private:
  static bool serves(const Value& tile, const Layout& layout, bool is_exact) {
    return tile.storage == Storage::Registers && (is_exact ? tile.layout == layout : tile.layout.same_threads(layout));
  }

  Kernel& kernel_;
  Assumptions& facts_;
  int operations_left_ = 8;
};

void replace_by_shuffle(Op& conversion, const Op* window) {
  Builder builder(&conversion);
  Values operands(window ? window->operands() : conversion.operands());
  while (static_cast<int>(operands.size()) <= conversion.result()->type.rank())
    operands.push_back(builder.integer(Scalar::I32, 0));
  Value* moved = builder.create(OpKind::Shuffle, operands, {conversion.result()->type})->result();
  conversion.result()->replace_uses_with(&moved->describe_as(*conversion.result()));
}

void improve(Kernel& kernel, Op& conversion, Assumptions& facts) {
  const Op* window =
      conversion.operand(0)->storage == Storage::Shared ? defined_by(conversion.operand(0), OpKind::Window) : nullptr;
  Value* tile = window ? window->operand(0) : conversion.operand(0);
  // Other threads hold a tile from outside the role, and only one of several has what an atomic or a call gave.
  if (tile->storage != Storage::Registers || role_of(*tile->block()) != role_of(conversion) ||
      defined_by(tile, OpKind::Atomic) || (tile->op() && is_opaque(*tile->op())))
    return;
  const Layout &from = tile->layout, &to = conversion.result()->layout;
  const auto shuffles = shuffle_work(*tile, from, to, window);
  if (window && !shuffles) return;
  double least =
      (window ? view_trip_work(kernel, *window, from, to) : trip_work(kernel, *tile, from, to)).issue_slots();
  const bool shuffles_win = shuffles && shuffles->issue_slots() <= least;
  if (shuffles_win) least = shuffles->issue_slots();
  Recomputation again(kernel, facts);
  if (const auto work = window ? std::nullopt : again.work(tile, to, true); work && work->issue_slots() < least)
    return conversion.result()->replace_uses_with(again.make(tile, to, true));
  if (shuffles_win) replace_by_shuffle(conversion, window);
}

}  // namespace

void improve_conversions(Kernel& kernel, const Plan& plan) {
  Assumptions facts(kernel, plan);
  std::vector<Op*> conversions = collect(kernel.body, OpKind::ConvertLayout);
  // A part of a part that has become a shuffle no longer wants the first in shared memory.
  while (!conversions.empty()) {
    llvm::DenseSet<const Op*> put_off;
    for (Op* conversion : conversions) {
      if (is_wanted_in_shared(conversion->result())) put_off.insert(conversion);
      if (put_off.contains(conversion) || is_halo(conversion->result())) continue;
      const Op* window = defined_by(conversion->operand(0), OpKind::Window);
      if (window && is_shifted_window(*window)) continue;
      hoist(*conversion);
      improve(kernel, *conversion, facts);
    }
    remove_dead_code(kernel.body);
    conversions = collect(kernel.body, OpKind::ConvertLayout);
    llvm::erase_if(conversions,
                   [&](const Op* op) { return !put_off.contains(op) || is_wanted_in_shared(op->result()); });
  }
}

}  // namespace tile2cu::transforms
