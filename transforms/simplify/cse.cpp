#include "transforms/simplify/cse.h"

#include <llvm/ADT/STLExtras.h>

#include <bit>

#include "ir/analysis/effects.h"
#include "ir/analysis/signs.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

/// Not so for floats, where the order picks among NaNs.
bool is_commutative(const Op& op) {
  return op.is(OpKind::Elementwise) && op.operand(0)->element().is_integer() &&
         llvm::is_contained(
             {Math::Add, Math::Mul, Math::And, Math::Or, Math::Xor, Math::Max, Math::Min, Math::Equal, Math::NotEqual},
             op.as<Arithmetic>().math);
}

Values canonical_operands(const Op& op) {
  Values operands(op.operands());
  if (is_commutative(op)) llvm::sort(operands);
  return operands;
}

void share_in(const Block& block, AvailableValues& available) {
  available.in_scope([&] {
    for (Op* op : block.ops()) {
      for (const auto& region : op->regions()) share_in(*region, available);
      Value* first = can_share(*op) ? available.find_or_add(*op) : nullptr;
      if (!first || first == op->result()) continue;
      if (first->name.empty()) first->name = op->result()->name;
      op->result()->replace_uses_with(first);
      op->erase();
    }
  });
}

}  // namespace

bool can_share(const Op& op) {
  if (!op.is(OpKind::Reduce) && !op.is(OpKind::Scan)) return is_pure(op);
  const Op* step = op.result_count() == 1 && op.result()->storage == Storage::Undecided ? sole_step_of(op) : nullptr;
  return step && step->is(OpKind::Elementwise);
}

bool give_same_value(const Op& a, const Op& b) {
  // Equal constants with different names read better apart.
  return a.kind == b.kind && a.result()->type == b.result()->type && are_equal(a.attributes, b.attributes) &&
         canonical_operands(a) == canonical_operands(b) &&
         (a.regions().empty() || are_equal(a.region().front()->attributes, b.region().front()->attributes)) &&
         (!a.is(OpKind::Constant) || a.result()->name == b.result()->name);
}

size_t AvailableValues::SameValue::operator()(const Op* op) const {
  const auto* number = std::get_if<Constant>(&op->attributes);
  return llvm::hash_combine(op->kind, llvm::hash_combine_range(canonical_operands(*op)), number ? number->integer : 0,
                            number ? std::bit_cast<uint64_t>(number->real) : 0);
}

void AvailableValues::in_scope(llvm::function_ref<void()> visit) {
  const size_t before = added_.size();
  visit();
  for (; added_.size() > before; added_.pop_back()) available_.erase(added_.back());
}

Value* AvailableValues::find_or_add(const Op& op) {
  const auto [known, is_new] = available_.insert(&op);
  if (is_new) added_.push_back(&op);
  return (*known)->result();
}

void eliminate_common_subexpressions(const Block& block) {
  AvailableValues available;
  share_in(block, available);
}

}  // namespace tile2cu::transforms
