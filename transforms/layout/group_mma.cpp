// Puts products without tensor cores side by side if they share an operand, so that one loop over K serves them all. A
// negated operand becomes a subtraction, which is free and lets more of them share.
//
//   %re = mma %xr, %yr, %re0                       %re = mma %xr, %yr, %re0
//   %re2 = mma (negate %xi), %yi, %re       ->     %im = mma %xr, %yi, %im0
//   %im = mma %xr, %yi, %im0                       %re2 = mma subtracts %xi, %yi, %re
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "ir/analysis/effects.h"
#include "ir/mma_groups.h"
#include "transforms/layout/flow.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

void fold_negations(Op& product) {
  if (is_on_tensor_cores(product) || !product.result()->element().is_floating()) return;
  for (const unsigned index : {0, 1}) {
    Op* user = &product;
    unsigned position = index;
    for (Value* view = user->operand(index); view->op() && rearranges(*view->op()) && view->uses().size() == 1;
         view = user->operand(position = 0))
      user = view->op();
    const Op* negation = defined_by(user->operand(position), Math::Negate);
    if (!negation || !negation->as<Arithmetic>().has_default_modes()) continue;
    user->set_operand(position, negation->operand(0));
    product.as<MmaAttributes>().subtracts ^= true;
  }
}

/// Moves `later` up behind `last`, and the arithmetic that it needs ahead of `first`, if that is all it needs.
bool join(Op& later, Op& first, Op& last) {
  llvm::SmallSetVector<Op*, 8> needed;
  needed.insert(&later);
  for (size_t i = 0; i < needed.size(); ++i) {
    for (const Value* operand : needed[i]->operands()) {
      Op* source = operand->op();
      if (!source || source->block() != first.block() || source->is_before(first)) continue;
      if (!is_pure(*source) || may_trap(*source) || !source->regions().empty()) return false;
      needed.insert(source);
    }
  }
  auto sources = llvm::to_vector(llvm::drop_begin(needed));
  llvm::sort(sources, [](const Op* a, const Op* b) { return a->is_before(*b); });
  for (Op* source : sources) source->move_before(&first);
  if (last.next() != &later) later.move_before(last.next());
  return true;
}

}  // namespace

void group_mma(Kernel& kernel, const Plan& /*plan*/) {
  // Only near ones are tried, which keeps the time linear and the sums short-lived.
  constexpr size_t kReach = 4;
  std::vector<Op*> products = collect(kernel.body, OpKind::Mma);
  llvm::erase_if(products, [](const Op* product) { return is_on_tensor_cores(*product); });
  if (products.empty()) return;
  for (Op* product : products) fold_negations(*product);
  remove_dead_code(kernel.body);
  products = collect(kernel.body, OpKind::Mma);
  for (size_t i = 0; i < products.size(); ++i) {
    Op *first = products[i], *last = first;
    for (size_t j = i + 1; first && j < std::min(products.size(), i + kReach); ++j) {
      Op* later = products[j];
      if (later && later->block() == first->block() && common_operand(*first, *later) && join(*later, *first, *last))
        last = std::exchange(products[j], nullptr);
    }
  }
}

}  // namespace tile2cu::transforms
