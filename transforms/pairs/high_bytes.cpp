#include "transforms/pairs/high_bytes.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/EquivalenceClasses.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/scalars.h"
#include "ir/builder.h"
#include "ir/pairs.h"
#include "ir/schedule.h"

namespace tile2cu::transforms {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

/// The uses that give a paired tile its numbers.
llvm::SmallVector<Use, 2> sources_of(const Value* tile) {
  if (const auto iter_arg = carried(tile)) return {iter_arg->initial, iter_arg->next};
  Op* op = tile->op();
  if (op->is(OpKind::If)) return {{op->region(0).yield(), tile->index()}, {op->region(1).yield(), tile->index()}};
  llvm::SmallVector<Use, 2> all;
  for (unsigned i = 0; i < (is_view(*op) ? 1 : op->operands().size()); ++i) all.push_back({op, i});
  return all;
}

Value* used_by(const Use& use) { return use.user->operand(use.index); }

/// Whether the low bytes of the operands cannot reach the high bytes of the result.
bool ignores_low_bytes(const Value* tile) {
  const Op* op = tile->op();
  if (carried(tile) || op->is(OpKind::If) || is_view(*op)) return true;
  if (op->is(OpKind::Concatenate)) return op->as<Axis>().axis != pair_step(tile->layout)->axis;
  return op->is(OpKind::ReadShared) || op->is(Math::Convert) || op->is(Math::Min) || op->is(Math::Max);
}

bool suits_high_bytes(const Value* tile, ScalarAnalysis& scalars) {
  const auto has_bytes = [&](const Use& use) {
    const Value* source = used_by(use);
    if (source->type.is_scalar()) return scalars.range(source).fits(Scalar::U8);
    return is_paired(source) || source->element() == Scalar::U8;
  };
  return tile->element() == Scalar::I32 && spread(tile->layout) && ignores_low_bytes(tile) &&
         llvm::all_of(sources_of(tile), has_bytes);
}

}  // namespace

void use_high_bytes(Block& body) {
  Values tiles;
  walk(body, [&](Op& op) {
    for (Value* result : op.results()) {
      if (!is_paired(result)) continue;
      tiles.push_back(result);
      if (const auto iter_arg = carried(result)) tiles.push_back(iter_arg->argument);
    }
  });
  llvm::EquivalenceClasses<const Value*> groups;
  for (const Value* tile : tiles) {
    groups.insert(tile);
    for (const Use& use : sources_of(tile)) {
      if (is_paired(used_by(use))) groups.unionSets(tile, used_by(use));
    }
  }
  ScalarAnalysis scalars;
  llvm::DenseSet<const Value*> unsuited;
  for (const Value* tile : tiles) {
    if (!suits_high_bytes(tile, scalars)) unsuited.insert(groups.getLeaderValue(tile));
  }
  for (Value* tile : tiles) {
    if (unsuited.contains(groups.getLeaderValue(tile))) continue;
    tile->type.element = Scalar::U8;
    tile->layout = *spread(tile->layout);
    for (const Use& use : sources_of(tile)) {
      if (used_by(use)->type.is_scalar())
        use.user->set_operand(use.index, Builder(use.user).convert(used_by(use), Scalar::U8));
    }
  }
}

}  // namespace tile2cu::transforms
