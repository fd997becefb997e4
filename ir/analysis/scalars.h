// What can be proved of integers and pointers. A fact about a tile holds for each element.
//
// Ranges and congruences are here. monotonicity.h tells how a value moves with another, and slices.h what it depends
// on.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <algorithm>

#include "ir/op.h"

namespace tile2cu::ir {

using Wide = __int128;

/// Inclusive.
struct Range {
  Wide low, high;

  static Range of(Element type);
  bool operator==(const Range&) const = default;
  Range hull(const Range& other) const { return {std::min(low, other.low), std::max(high, other.high)}; }
  Range narrowed(const Promise& promise) const;
  bool within(const Range& other) const { return other.low <= low && high <= other.high; }
  bool fits(Element type) const { return within(of(type)); }
};

/// The range of an `Elementwise` as if its type were wide enough, from those of its operands.
Range unwrapped_range(const Op& op, llvm::function_ref<Range(const Value*)> range);

/// The numbers `residue + k * modulus`. A modulus of 0 leaves one number; with any other, the residue lies below it.
struct Congruence {
  int64_t modulus = 1, residue = 0;

  /// The largest number that divides them all; 0 for 0.
  int64_t factor() const;
};

/// For all of these, null stands for 0, and a pointer counts bytes.
class ScalarAnalysis {
 public:
  static constexpr int64_t kLargestDivisor = int64_t{1} << 30;

  Range range(const Value* value);
  Range unwrapped_range(const Op& op);
  /// Whether an `Elementwise` of integers gives what it would in a type that is wide enough.
  bool never_wraps(const Op& op);

  Congruence congruence(const Value* value);
  /// The value modulo a positive number, from 0 up, if that is known.
  std::optional<int64_t> residue(const Value* value, int64_t modulus);
  /// A power of two that divides the value.
  int64_t divisor(const Value* value);

  /// To be called when a promise is added or a value is erased.
  void forget();

 private:
  Range derive_range(const Value* value);
  Congruence derive_congruence(const Value* value);
  Congruence unwrapped_congruence(const Op& op);

  llvm::DenseMap<const Value*, Range> ranges_;
  llvm::DenseMap<const Value*, Congruence> congruences_;
};

/// The `For` whose index `value` is; else null.
Op* loop_of_index(const Value* value);

/// What a loop adds to a carried integer or pointer in each iteration, if that is all it does to it.
Value* increment_of(const Value* carried_value);

/// A value that is one of `starts`, plus any multiples of `increments`.
struct Recurrence {
  Values starts, increments;
  /// Some of the increments are taken away.
  bool subtracts = false;
};
/// Of a loop's index, a carried value, or a choice by `select`, `Pick` or `If`.
std::optional<Recurrence> recurrence_of(const Value* value);

/// The bytes, or 1, by which a unit of the second operand of `Offset` or `Add` moves the result.
int64_t step_size(Element type);

}  // namespace tile2cu::ir
