// The registers that a thread needs, from the tiles that are live.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "transforms/plan.h"

namespace tile2cu::transforms {

/// Live intervals over the operations in the order of `walk`. Counts are of 32-bit registers in one thread.
class RegisterPressure {
 public:
  /// What a value takes by itself.
  using Weight = llvm::function_ref<int64_t(const Value&)>;
  RegisterPressure(const Kernel& kernel, Weight weight);
  /// For code with layouts.
  explicit RegisterPressure(const Kernel& kernel);

  /// What is live while `op` runs, with its own temporaries. 0 for arithmetic, which ptxas interleaves element by
  /// element, so that its tiles need never be whole.
  int64_t at(const Op& op) const;
  /// The same without the temporaries, for any operation.
  int64_t across(const Op& op) const;
  /// The most at any operation in `block`, or in the regions inside it.
  int64_t peak(const Block& block) const;
  /// What is live throughout `loop` but not used in it, and so can be spilled around it.
  int64_t idle_in(const Op& loop) const;

 private:
  struct Span {
    unsigned first, last;
  };
  struct Interval {
    Span span;
    int64_t registers;
    const Block* block;
    llvm::SmallVector<unsigned, 2> uses;
    /// Where it is dead in the first side of a branch, unless it outlives the branch, which ends at the second number.
    llvm::SmallVector<std::pair<Span, unsigned>, 0> gaps;
  };

  void number(const Block& block, unsigned& next);
  void define(const Value& value, unsigned position, Weight weight);
  void use(const Value* value, Op& user, unsigned position);

  /// From an operation to the end of its regions.
  llvm::DenseMap<const Op*, Span> spans_;
  std::vector<Interval> intervals_;
  /// The intervals that hold a value: its own, or those that it is a view of.
  llvm::DenseMap<const Value*, llvm::SmallVector<unsigned, 2>> holders_;
  /// What is live just after each position.
  std::vector<int64_t> live_;
};

/// The registers of a tile with a layout; 0 for other values.
int64_t registers_of(const Value& value);

/// The most that a thread needs anywhere in `block`, which has layouts. It includes the tiles that only pass through
/// the block, and `kScalarRegisters` for addresses and counters.
int peak_registers(const Kernel& kernel, const Block& block);

/// What can be told before there are layouts: the most that each thread of `warps` warps needs at an MMA in `scope`,
/// for the live accumulators, the tiles that are computed from them in place, and `kScalarRegisters`.
int accumulator_registers(const Kernel& kernel, const Block& scope, int warps, bool with_partial_sums = true);
/// The same at one MMA of `scope`.
int accumulator_registers_at(const Kernel& kernel, const Block& scope, const Op& mma, int warps);

}  // namespace tile2cu::transforms
