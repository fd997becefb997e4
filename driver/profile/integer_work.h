// Which integer arithmetic is a kernel's work, and how wide the data is that it works on.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "ir/op.h"

namespace tile2cu::transforms {

/// Work leads to values that the kernel writes or passes on; what only places an access is none. An instruction takes
/// more narrow elements than wide ones, so a tile has the width of the widest one that it was made from: pixels that
/// are widened to `int` still count as pixels.
class IntegerWork {
 public:
  explicit IntegerWork(const ir::Block& body);

  /// 8, 16 or 32, which stands for 64 too. It is 0 unless `value` is a tile of integers that is work.
  int bits_of(const ir::Value* value) const { return value->element().is_bool() ? 0 : bits_.lookup(value); }

 private:
  int derive_bits(const ir::Value* tile) const;

  llvm::DenseMap<const ir::Value*, int> bits_;
};

}  // namespace tile2cu::transforms
