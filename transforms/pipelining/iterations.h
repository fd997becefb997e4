// The iterations of a `For` or a `Loop`, for the passes that move work from one to another.
#pragma once

#include "ir/builder.h"
#include "ir/clone.h"

namespace tile2cu::transforms {

using namespace ir;  // NOLINT(google-build-using-namespace)

/// Inner loops come before those around them. The loop over the grid is left out.
std::vector<Op*> loops_inside_out(const Block& block);

/// The values from outside `op` that it or its regions use.
Values captured_by(const Op& op);

/// Whether a later stage computes it again, where it would carry another value over: it takes no registers of its own.
bool is_made_again(const Value& value);

/// The terms of a conjunction of scalars.
Values conjuncts_of(Value* condition);

/// Whether a `For` has the iteration `distance` steps after `index`, and the index that it then has.
struct LaterIndex {
  Value *exists, *index;
};
LaterIndex later_index(Builder& builder, const Op& loop, Value* index, Value* distance, int64_t farthest);

/// An `If` whose other side yields `otherwise`. Its results are described as the values `like`.
Op* branch_or(Builder& builder, Value* condition, llvm::ArrayRef<Value*> otherwise, llvm::ArrayRef<Value*> like);

/// Describes a loop's carried values, inside it and after it, as the values `like`.
void describe_carried(Op& loop, llvm::ArrayRef<Value*> like);

/// The values that a loop carries, as its body sees them, and those that it hands to the next iteration.
inline Values carried_arguments(const Op& loop) {
  return Values(llvm::ArrayRef(loop.region().arguments()).take_back(loop.result_count()));
}
inline llvm::ArrayRef<Value*> next_values(const Op& loop) {
  return loop.region().yield()->operands().take_front(loop.result_count());
}
inline llvm::ArrayRef<Value*> initial_values(const Op& loop) { return loop.operands().take_back(loop.result_count()); }

}  // namespace tile2cu::transforms
