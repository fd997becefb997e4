// What the output calls things: by the program's names, or by names that are derived from those and say what they are.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include <string>

#include "ir/access.h"
#include "ir/schedule.h"

namespace tile2cu::codegen {

/// The user's name for `value`, or one that says what it is.
std::string name_for(const ir::Value* value);
/// The array or the tile that an operation is about.
std::string subject_of(const ir::Op& op);
/// The operations of an iteration that stands before its loop, as in a software pipeline's prologue.
llvm::DenseSet<const ir::Op*> peeled_ops(const ir::Block& body);
/// Whether a loop carries `value` on under the same name.
bool goes_on_in_loop(const ir::Value* value);

// These give wishes for `Writer::name`, with alternatives for a name that is taken.
std::string wish_for(const ir::Value* value);
std::string wish_for(const ir::Buffer& buffer, const ir::Schedule& schedule);
/// For the position of an element along one dimension of an access.
std::string position_wish(const ir::Op& access, size_t dimension);

/// The access that takes `value` as that part of a dimension, and which dimension that is.
std::optional<std::pair<const ir::Op*, size_t>> use_as(ir::Value* ir::Dimension::* part, const ir::Value* value);
/// The loop that counts up to `value`; null if there is none.
const ir::Op* loop_ending_at(const ir::Value* value);
/// Whether it takes a variable as a span's extent, which is unsigned, and that as a position.
bool is_size_conversion(const ir::Op& op);
/// The `max` in `min(max(x, low), high)`, if `op` is that `min` and `clamp` computes the same; else null.
const ir::Op* inner_of_clamp(const ir::Op& op);
/// Whether it is the `high` of such an operation.
bool is_top_of_clamp(const ir::Value* value);

}  // namespace tile2cu::codegen
