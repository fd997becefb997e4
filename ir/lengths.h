// How the program spells the lengths of its tiles. The front end names them where a shape is written, a `Type` takes
// the names wherever it is copied, and the builder hands them from operands to results, so no pass has to know.
#pragma once

#include "ir/op.h"

namespace tile2cu::ir {

/// Names the lengths of the results that are lengths of the operands.
void inherit_length_names(const Op& op);
/// For two tiles that differ only in axes of length 1; else it does nothing.
void copy_length_names(Type& to, const Type& from);

}  // namespace tile2cu::ir
