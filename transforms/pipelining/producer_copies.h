// Operands that TMA cannot load, such as gathers, but that a producer can still fetch. It is then a warpgroup, whose
// threads all start cp.async.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "transforms/memory/copies.h"

namespace tile2cu::transforms {

constexpr int kCopyingWarps = kWarpgroupSize / kWarpSize;

/// Those of some loads that are better left to a producer. Their positions and masks get twins in the layouts of a
/// warpgroup, which are dead code until they are handed over.
class ProducerCopies {
 public:
  ProducerCopies(const Kernel& kernel, const Plan& plan, llvm::ArrayRef<StagedLoad> loads, Assumptions& facts);

  bool empty() const { return loads_.empty(); }
  void hand_to_producer();

 private:
  bool suits_warpgroup(const StagedLoad& staged);
  /// Gives `op` the operands that suit its having `layout`. False if one cannot be made element by element.
  bool follow(Op& op, const Layout& layout);
  Value* twin_of(Value* tile, const Layout& layout);

  const Kernel& kernel_;
  Assumptions& facts_;
  std::vector<Op*> loads_;
  llvm::DenseMap<const Value*, Values> twins_;
};

inline bool is_producers_load(const Op& op) {
  return op.is(OpKind::TmaLoad) || (op.is(OpKind::CopyAsync) && op.as<AccessAttributes>().transfer.by_producer);
}

}  // namespace tile2cu::transforms
