#include "ir/mma_groups.h"

#include <llvm/ADT/STLExtras.h>

#include <array>

#include "ir/schedule.h"

namespace tile2cu::ir {
namespace {

/// More sums than these products have would not fit the registers anyway.
constexpr size_t kLargestGroup = 4;

bool is_thread_mma(const Op& op) { return op.is(OpKind::Mma) && !is_on_tensor_cores(op); }

bool has_no_code(const Op& op) { return is_view(op) || op.is(OpKind::Constant) || op.is(OpKind::Slot); }

bool is_same_view(const Value* a, const Value* b) {
  if (a == b) return true;
  const Op *x = a->op(), *y = b->op();
  return x && y && x->kind == y->kind && has_no_code(*x) && a->type == b->type &&
         are_equal(x->attributes, y->attributes) && llvm::equal(x->operands(), y->operands(), is_same_view);
}

/// Whether both read members of the same two buffers, as the four products of complex numbers do.
bool read_same_vectors(const Op& a, const Op& b) {
  return is_thread_mma(b) && llvm::all_of(std::array{0U, 1U}, [&](unsigned index) {
           const auto reads_member = [&](const Op& op) { return op.as<MmaAttributes>().forms.at(index).members > 1; };
           return reads_member(a) && reads_member(b) && a.operand(index)->type == b.operand(index)->type &&
                  slot_of(a.operand(index)) == slot_of(b.operand(index));
         });
}

/// Follows `op` with as many products as can join it.
llvm::SmallVector<Op*, 2> group_from(Op& first) {
  llvm::SmallVector<Op*, 2> group{&first};
  for (Op* op = first.next(); op && group.size() < kLargestGroup; op = op->next()) {
    const auto is_pending = [&](const Value* value) { return value && llvm::is_contained(group, value->op()); };
    // A chain of products into one accumulator is one sum, whose terms may come in any order.
    if (read_same_vectors(first, *op)) {
      const Value* sum = op->operand(2);
      if (is_pending(sum) && (sum->uses().size() > 1 || sum->layout != op->result()->layout)) break;
    } else {
      if (llvm::any_of(op->operands(), is_pending)) break;
      if (has_no_code(*op)) continue;
      if (!common_operand(first, *op)) break;
    }
    group.push_back(op);
  }
  return group;
}

}  // namespace

std::optional<unsigned> common_operand(const Op& a, const Op& b) {
  const auto same_type = [](const Value* x, const Value* y) { return x->type == y->type; };
  if (!is_thread_mma(a) || !is_thread_mma(b) || &atom_of(a) != &atom_of(b) ||
      !llvm::equal(a.operands(), b.operands(), same_type))
    return std::nullopt;
  for (const unsigned index : {0, 1}) {
    if (is_same_view(a.operand(index), b.operand(index))) return index;
  }
  return std::nullopt;
}

llvm::SmallVector<Op*, 2> mma_group_of(Op& op) {
  if (!is_thread_mma(op)) return {&op};
  Op* start = &op;
  for (Op* each = &op; each && (is_thread_mma(*each) || has_no_code(*each)); each = each->previous()) start = each;
  for (;; start = start->next()) {
    if (!is_thread_mma(*start)) continue;
    auto group = group_from(*start);
    if (llvm::is_contained(group, &op)) return group;
    start = group.back();
  }
}

}  // namespace tile2cu::ir
