// Products whose sums lie in tensor memory.
//
// Until `issuer` or `tensor-memory` has placed it, such a product looks like any asynchronous one. Afterwards its third
// operand is a `TensorTile`, which it updates, and a last may say whether that holds a sum yet. One with scales has
// a `TensorTile` for them behind their buffers.
#pragma once

#include "ir/kernel.h"

namespace tile2cu::ir {

constexpr int64_t kTensorColumns = 512;
/// The groups of products that a team can have in flight, as in the runtime's ProductBarriers.
constexpr int kProductGroups = 4;

inline bool uses_tensor_memory(const Op& op) { return op.is(OpKind::Mma) && atom_of(op).sums_in_tensor_memory(); }
/// Null if the product always adds to its sums.
inline Value* accumulates(const Op& mma) {
  return mma.operands().back()->type.is_scalar() ? mma.operands().back() : nullptr;
}

/// Of a wait for a stage of sums: in a round that is not their own, consumers only keep the queue going.
inline bool is_released_unread(const Op& wait) { return wait.next()->is(OpKind::QueueRelease); }

/// The rows and columns that one instruction covers in each block.
Shape instruction_shape(const Op& mma);
/// The columns that the scales of one operand take, with that many rows: for each 4 of a row, one for each 32 rows.
int64_t scale_columns(const Value& scales);
/// Of all its stages. Its elements have 32 bits.
int64_t tensor_columns(const Buffer& buffer);
inline Buffer& tensor_buffer_of(const Value* tile) { return *tile->op()->as<BufferRef>().buffer; }

/// The roles whose threads wait for products that one of them has issued; null for the whole block.
std::vector<const Op*> teams_awaiting_products(const Kernel& kernel);
/// Whether both blocks of a pair share each product.
bool has_joint_products(const Schedule& schedule);

/// The type of the numbers in an operand, which may be words that a `Pack` has made.
Element packed_element(const Value* operand);

}  // namespace tile2cu::ir
