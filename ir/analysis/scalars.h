// What can be proved of integers and pointers. A fact about a tile holds for each element.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "ir/op.h"

namespace tile2cu::ir {

using Wide = __int128;

/// Inclusive.
struct Range {
  Wide low, high;

  static Range of(Element type);
  bool within(const Range& other) const { return other.low <= low && high <= other.high; }
  bool fits(Element type) const { return within(of(type)); }
};

class ScalarAnalysis {
 public:
  static constexpr int64_t kLargestDivisor = int64_t{1} << 30;

  /// Null stands for 0.
  Range range(const Value* value);
  /// The range of an `Elementwise` as if its type were wide enough.
  Range unwrapped_range(const Op& op);
  /// A power of two that divides the value; bytes for a pointer. Null stands for 0.
  int64_t divisor(const Value* value);
  /// To be called when a promise is added or a value is erased.
  void forget();

 private:
  Range derive_range(const Value* value);
  int64_t derive_divisor(const Value* value);
  int64_t elementwise_divisor(const Op& op);

  llvm::DenseMap<const Value*, Range> ranges_;
  llvm::DenseMap<const Value*, int64_t> divisors_;
};

/// What a loop adds to a carried integer or pointer in each iteration, if that is all it does to it.
Value* increment_of(const Value* carried_value);

/// The bytes, or 1, by which a unit of the second operand of `Offset` or `Add` moves the result.
int64_t step_size(Element type);

}  // namespace tile2cu::ir
