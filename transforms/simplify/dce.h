// Removes what nothing needs, down to single values that a loop carries.
#pragma once

#include "ir/analysis/effects.h"

namespace tile2cu::transforms {

/// Keeps the operations in `block` for which `is_needed` holds, and all that they depend on.
void remove_dead_code(ir::Block& block, llvm::function_ref<bool(const ir::Op&)> is_needed = ir::has_effect);
/// The same for some operations of one block. What any other operation uses is needed too.
void remove_dead_code(llvm::ArrayRef<ir::Op*> ops, llvm::function_ref<bool(const ir::Op&)> is_needed);

}  // namespace tile2cu::transforms
