// Tokens, which say what a wait is for. An asynchronous operation gives one, and they pass through branches and loops
// like any scalar. The constant token stands for nothing.
#pragma once

#include "ir/builder.h"

namespace tile2cu::ir {

inline bool is_token(const Value* value) { return value->element() == Scalar::Token; }
inline bool is_wait(const Op& op) { return op.is(OpKind::CopyWait) || op.is(OpKind::MmaWait); }

/// Whether it gives sums that threads have had to wait for.
inline bool takes_sums(const Op& op) { return op.is(OpKind::MmaWait) || op.is(OpKind::TensorLoad); }

/// The last result of an asynchronous operation, which it gets when first asked.
Value* token_of(Op& op);

/// The tokens of a wait, which follow the accumulators that it makes ready.
inline llvm::ArrayRef<Value*> tokens_of(const Op& wait) { return wait.operands().drop_front(wait.result_count()); }

/// A zero of the value's type, to stand in where that has not been computed.
Value* placeholder_for(const Value& value, Builder& builder);

/// `value` as it last was, in a block around its own; its placeholder on the paths that do not compute it.
Value* carry_out(Value* value, const Block& outer);

/// Whether an earlier MMA may still be adding to `sum`.
bool is_in_flight(const Value* sum);

/// The asynchronous operations that a wait is for.
std::vector<Op*> awaited_by(const Op& wait);

}  // namespace tile2cu::ir
