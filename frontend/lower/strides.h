// Programs also give strides as `extents`, which hold 32 bits without a sign. A stride that the kernel itself has
// narrowed in that way gets its sign back.
#pragma once

#include "ir/builder.h"

namespace tile2cu::frontend {

/// Gives the same i64, marked by a conversion to its own type. In a loop its origin is not known yet.
ir::Value* mark_stride(ir::Builder& builder, ir::Value* stride);
/// Replaces each mark by the stride as the program wrote it.
void restore_strides(ir::Block& body);

}  // namespace tile2cu::frontend
