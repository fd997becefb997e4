// Sums that go from one product to the next, through waits and loops, with no thread looking at them on the way. They
// can stay in tensor memory from their start to their end.
#pragma once

#include "ir/builder.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

struct SumChain {
  /// The product or the loop that takes the first sum.
  Use start;
  /// In the same block; all its uses need registers.
  Value* end;
  std::vector<Op*> mmas;
  /// What its waits give.
  Values awaited;

  Value* initial() const { return start.user->operand(start.index); }
};

/// The longest chains of products that `takes`, in the program's order.
std::vector<SumChain> sum_chains(const Block& scope, llvm::function_ref<bool(const Op&)> takes);

/// Whether a chain of asynchronous products goes through the loop that carries `sum`.
bool is_chained(const IterArg& sum);

/// For each product and then for the end, whether there is a sum yet: a bool. A chain from zero starts without one.
Values presence_of_sums(const SumChain& chain);

/// Has the products update `tile`, and takes the sums out of the waits. `present` is as above.
void update_in_place(const SumChain& chain, Value* tile, llvm::ArrayRef<Value*> present);

Value* tensor_tile(Builder& builder, Buffer& buffer, Value* stage = nullptr);
/// For the tiles that the product takes and gives.
TensorTransfer tensor_transfer(const Op& mma);
/// Gives the users of the chain's end its sums from `tile`; zeros unless they are `present`.
void load_end(const SumChain& chain, Builder& builder, Value* tile, Value* present);

}  // namespace tile2cu::transforms
