// Removes the scaffolding that interpretation leaves in the IR.
#pragma once

#include "ir/op.h"

namespace tile2cu::frontend {

/// Leaving its regions aside.
bool is_observable(const ir::Op& op);
/// It writes, or makes the writes of others visible.
bool may_change_memory(const ir::Op& op);
/// Whether it may run where the program would not have run it.
bool is_cheap_and_safe(const ir::Op& op);

/// Erases unused values and flags, and turns `if (c) {} else { ... }` around.
void tidy(ir::Block& block);

}  // namespace tile2cu::frontend
