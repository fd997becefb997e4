#include "ir/tensor_memory.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include "ir/builder.h"
#include "ir/roles.h"

namespace tile2cu::ir {

Shape instruction_shape(const Op& mma) {
  const auto& product = mma.as<MmaAttributes>();
  const MmaAtom& atom = *product.atom;
  const Shape& shape = mma.result()->shape();
  const bool takes_all_columns = atom.sums_in_tensor_memory() && shape[1] <= atom.widest_n;
  return {atom.instruction_rows(shape[0], product.row_warps),
          takes_all_columns ? shape[1] : shape[1] / product.column_warps};
}

int64_t scale_columns(const Value& scales) {
  return llvm::divideCeilSigned(scales.shape()[1], 4) * scales.shape()[0] / kWarpSize;
}

int64_t tensor_columns(const Buffer& buffer) {
  constexpr int64_t kLanes = 128;
  return buffer.stages * llvm::divideCeilSigned(buffer.type.shape[0], kLanes) * buffer.type.shape[1];
}

std::vector<const Op*> teams_awaiting_products(const Kernel& kernel) {
  std::vector<const Op*> teams;
  walk(kernel.body, [&](Op& op) {
    const Op* role = role_of(op);
    const bool is_issuer = role && role->as<RoleAttributes>().is_issuer;
    if ((is_issuer ? op.is(OpKind::MmaWait) : uses_tensor_memory(op)) && !llvm::is_contained(teams, role))
      teams.push_back(role);
  });
  return teams;
}

bool has_joint_products(const Schedule& schedule) {
  return llvm::any_of(schedule.queues, [](const Queue& queue) { return queue.is_joint; });
}

Element packed_element(const Value* operand) {
  if (operand->element() != Scalar::U32) return operand->element();
  if (const auto iter_arg = carried(operand)) return packed_element(iter_arg->next_value());
  const Op& source = *operand->op();
  if (source.is(OpKind::If)) return packed_element(source.region(0).yield()->operand(operand->index()));
  if (!source.is(OpKind::TensorTile)) return source.operand(0)->element();
  const auto* store = llvm::find_if(operand->uses(), [](const Use& use) { return use.user->is(OpKind::TensorStore); });
  return packed_element(store->user->operand(1));
}

}  // namespace tile2cu::ir
