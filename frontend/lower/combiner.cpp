#include "frontend/lower/combiner.h"

#include <llvm/ADT/STLExtras.h>

#include "frontend/lower/refusal.h"
#include "ir/analysis/effects.h"

namespace tile2cu::frontend {
namespace {

bool involves_tiles(const ir::Op& op) {
  const auto is_tile = [](const ir::Value* value) { return value && !value->type.is_scalar(); };
  return llvm::any_of(op.operands(), is_tile) || llvm::any_of(op.results(), is_tile);
}

/// False if `op` depends on the function's arguments, or may not be safe where the function would not reach it.
bool move_out(ir::Op& op, ir::Op& combination) {
  const bool may_stray = op.is(ir::OpKind::Window) || op.is(ir::OpKind::Gather) || ir::may_trap(op);
  const bool computes = ir::is_pure(op) || op.is(ir::OpKind::Reduce) || op.is(ir::OpKind::Scan);
  if (!computes || (may_stray && op.parent() != &combination)) return false;
  ir::Values inputs(op.operands());
  if (!op.regions().empty()) {
    for (const ir::Op* step : op.region().ops()) {
      if (!step->is(ir::OpKind::Yield) && (!ir::is_pure(*step) || ir::may_trap(*step))) return false;
      llvm::copy_if(step->operands(), std::back_inserter(inputs),
                    [&](const ir::Value* value) { return value->block() != &op.region(); });
    }
  }
  for (const ir::Value* input : inputs) {
    if (combination.region().contains(input->block()) && !(input->op() && move_out(*input->op(), combination)))
      return false;
  }
  op.move_before(&combination);
  return true;
}

}  // namespace

void make_scalar_combiner(ir::Op& combination, bool writes_variables) {
  bool has_effects = writes_variables;
  std::vector<ir::Op*> on_tiles;
  ir::walk(combination.region(), [&](ir::Op& op) {
    has_effects |= (ir::has_effect(op) && !op.is(ir::OpKind::Trap)) || op.is(ir::OpKind::Specialize);
    if (involves_tiles(op) || op.is(ir::OpKind::SharedArray)) on_tiles.push_back(&op);
  });
  if (has_effects) {
    refuse("the function of a reduction or a scan runs an unspecified number of times, so it cannot have side effects");
  }
  for (ir::Op* op : on_tiles) {
    if (move_out(*op, combination)) continue;
    refuse("the function of a reduction or a scan works on scalars, but line ", op->location->line,
           " has a tile in it; compute the tile before the call, and pass it as a second operand or store it in a "
           "shared array, or write a loop over scalars");
  }
}

}  // namespace tile2cu::frontend
