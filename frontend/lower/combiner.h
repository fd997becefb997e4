// The rules for the function of a reduction or a scan.
#pragma once

#include "ir/op.h"

namespace tile2cu::frontend {

/// Leaves only scalar code in the function, since each thread calls it on elements of its own. Work on tiles that does
/// not depend on the arguments moves in front of `combination`. Throws `Refusal` for any other, and for side effects.
void make_scalar_combiner(ir::Op& combination, bool writes_variables);

}  // namespace tile2cu::frontend
