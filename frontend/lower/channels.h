// The rules for channels that only the whole kernel can show.
#pragma once

#include "ir/op.h"

namespace tile2cu::frontend {

/// Makes each push and pop name its `Channel` directly, and checks who pushes and pops. Throws `ir::InputError`.
void resolve_channels(ir::Block& body);

}  // namespace tile2cu::frontend
