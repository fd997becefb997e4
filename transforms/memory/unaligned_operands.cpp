// The general variant of a loop of products runs mostly because its operands are not aligned. So their loads there keep
// their layouts, but only the vectors that can be proved, which spares them a pipeline of cp.async that would stand
// idle.
//
//   for { %a = load transfer={vector=8} base=%in ...; write_shared %slot, %a; mma ... }
//   =>  for { %a = load transfer={vector=1} base=%in ...; ... }
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallPtrSet.h>

#include "ir/analysis/effects.h"
#include "transforms/layout/vectors.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

void narrow_unaligned_operands(Kernel& kernel, const Plan& plan) {
  if (plan.may_assume) return;
  Assumptions facts(kernel, plan);
  llvm::SmallPtrSet<const Op*, 4> multiplying;
  for (const Op* product : collect(kernel.body, OpKind::Mma)) {
    for (const Op* loop = enclosing_loop(*product); loop; loop = enclosing_loop(*loop)) multiplying.insert(loop);
  }
  const auto fills_operand = [](const Use& use) {
    return use.user->is(OpKind::WriteShared) && buffer_of(use.user->operand(0)).is_operand;
  };
  for (Op* load : collect(kernel.body, OpKind::Load)) {
    if (!multiplying.contains(enclosing_loop(*load)) || llvm::none_of(load->result()->uses(), fills_operand)) continue;
    int64_t& vector = load->as<AccessAttributes>().transfer.vector;
    while (vector > 1 && !facts.can_assume(alignment_needs(*load, vector))) vector /= 2;
  }
}

}  // namespace tile2cu::transforms
