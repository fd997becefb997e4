// What becomes of a pointer in a finished kernel.
#pragma once

#include "ir/builder.h"

namespace tile2cu::frontend {

/// The same pointer, with the note that it and all that derive from it may have only this alignment.
ir::Value* mark_misaligned(ir::Builder& builder, ir::Value* pointer, int64_t alignment);

/// Splits each load and store through such a pointer into parts that are aligned, and removes the notes.
void split_misaligned_accesses(ir::Block& body);

/// Whether the pointer, and all that derive from it, serve only for plain loads.
bool is_only_loaded(const ir::Value* pointer);

}  // namespace tile2cu::frontend
