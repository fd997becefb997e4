// What a kernel with tensor memory has in its shared struct, its prologue and its last lines.
#pragma once

#include "codegen/frame.h"

namespace tile2cu::codegen {

void declare_tensor_members(Frame& frame);
/// Before the prologue's barrier.
void allocate_tensor_memory(Frame& frame);
/// After it.
void name_tensor_tiles(Frame& frame);
void release_tensor_memory(Frame& frame, bool is_paired);

}  // namespace tile2cu::codegen
