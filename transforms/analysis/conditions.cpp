#include "transforms/analysis/conditions.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

namespace tile2cu::transforms {
namespace {

bool are_complements(const Value* a, const Value* b) {
  const Op *x = defined_by(a, OpKind::Elementwise), *y = defined_by(b, OpKind::Elementwise);
  return x && y && x->operands() == y->operands() && !x->operand(0)->element().is_floating() &&
         opposite(x->as<Arithmetic>().math) == y->as<Arithmetic>().math;
}

}  // namespace

llvm::SmallVector<Fact> conjuncts_of(const Fact& fact) {
  llvm::SmallVector<Fact> found;
  llvm::SmallDenseSet<std::pair<const Value*, int>> seen;
  for (llvm::SmallVector<Fact> work{fact}; !work.empty();) {
    const auto [part, truth] = work.pop_back_val();
    const Op* op = part->op();
    if (!seen.insert({part, truth}).second) continue;
    if (op && op->is(Math::Not)) {
      work.push_back({op->operand(0), !truth});
    } else if (op && op->is(truth ? Math::And : Math::Or)) {
      work.append({{op->operand(1), truth}, {op->operand(0), truth}});
    } else {
      found.push_back({part, truth});
    }
  }
  return found;
}

std::optional<bool> implied(Value* condition, const Fact& fact) {
  if (!condition->type.is_scalar()) return std::nullopt;
  const auto known = conjuncts_of(fact);
  const auto holds = [&](const Fact& claim) {
    return llvm::any_of(known, [&](const Fact& one) {
      return one.truth == claim.truth ? one.condition == claim.condition
                                      : are_complements(one.condition, claim.condition);
    });
  };
  for (const bool truth : {true, false}) {
    const auto claims = conjuncts_of({condition, truth});
    if (llvm::all_of(claims, holds)) return truth;
    if (llvm::any_of(claims, [&](const Fact& claim) { return holds({claim.condition, !claim.truth}); })) return !truth;
  }
  return std::nullopt;
}

Value* chosen_under(const Value* value, const Fact& fact) {
  const Op* op = value->op();
  const auto truth = op && (op->is(Math::Select) || op->is(OpKind::If)) ? implied(op->operand(0), fact) : std::nullopt;
  if (!truth) return nullptr;
  Value* side =
      op->is(OpKind::If) ? op->region(*truth ? 0 : 1).yield()->operand(value->index()) : op->operand(*truth ? 1 : 2);
  return side->type == value->type ? side : nullptr;
}

}  // namespace tile2cu::transforms
