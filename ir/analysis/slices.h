// Backward slices: the values that some others are computed from.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>

#include "ir/op.h"

namespace tile2cu::ir {

/// What decides the course of a branch or a loop.
llvm::ArrayRef<Value*> steering_values(const Op& control);

/// What `value` is made from in one step. For a value of a branch or a loop, that includes what steers it.
Values inputs_of(const Value* value);

/// What the values of a slice depend on, besides constants and values from outside it.
struct Sources {
  /// The loops whose indices they need.
  llvm::SmallSetVector<Op*, 2> loops;
  /// The block's place in the logical grid.
  bool block = false;
  /// An element's place in its tile.
  bool coordinates = false;
  /// Memory, a channel, or any other operation that is not pure.
  bool memory = false;
  /// The result of a branch, or a value that a loop carries.
  bool control = false;
};

class Slice {
 public:
  /// Of `roots`, which may be null. With a scope, it holds only what is defined inside that.
  /// It holds a value that `is_leaf`, but not what that is made from.
  explicit Slice(llvm::ArrayRef<Value*> roots, const Block* scope = nullptr,
                 llvm::function_ref<bool(const Value*)> is_leaf = nullptr);

  /// Each after its inputs, but for those that a loop carries.
  llvm::ArrayRef<Value*> values() const { return values_.getArrayRef(); }
  bool contains(Value* value) const { return values_.contains(value); }
  Sources sources() const;

 private:
  llvm::SmallSetVector<Value*, 16> values_;
};

/// The tiles in `block` that follow from their coordinates and from scalars alone, element by element.
llvm::DenseSet<const Value*> coordinate_functions(const Block& block);

/// Whether these scalars are constants in each copy of the loops that nvcc is asked to unroll.
bool is_constant_once_unrolled(llvm::ArrayRef<Value*> scalars);

}  // namespace tile2cu::ir
