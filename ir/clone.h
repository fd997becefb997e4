// Copies of operations, blocks and kernels.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "ir/builder.h"
#include "ir/kernel.h"

namespace tile2cu::ir {

class Cloner {
 public:
  void map(const Value* from, Value* to) { copies_[from] = to; }
  /// The copy of `value`, or `value` itself if there is none.
  Value* operator[](Value* value) const { return copies_.lookup_or(value, value); }

  Op* clone(const Op& op, Builder& builder);
  /// Appends the arguments and operations of `from` to `to`.
  void clone(const Block& from, Block& to);
  /// The copy of `value`, after copying those operations inside `scope` that it needs.
  Value* clone_with_operands(Value* value, const Block& scope, Builder& builder);

 private:
  llvm::DenseMap<const Value*, Value*> copies_;
};

/// Of a kernel that has no schedule yet.
std::unique_ptr<Kernel> clone(const Kernel& kernel);

}  // namespace tile2cu::ir
