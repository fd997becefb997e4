// Which array a pointer leads to, and which accesses through pointers may meet.
#pragma once

#include "ir/kernel.h"

namespace tile2cu::ir {

/// The parameter or variable that a pointer is derived from; null if unknown.
const Value* root_of(const Value* pointer);
/// The `SharedArray` that a pointer is known to be derived from; else null.
Op* shared_array_of(const Value* pointer);
bool may_be_shared(const Kernel& kernel, const Value* pointer);
bool may_be_in_constant_bank(const Kernel& kernel, const Value* pointer);
/// Whether memory may be reached from `root` other than by accesses that are known to be derived from it.
bool escapes(const Value* root);
/// The name of the array that an access goes to, for names and comments.
std::string array_name(const Op& access);
/// Whether both are atomic updates whose results nobody sees, and whose order does not matter.
bool commute(const Kernel& kernel, const Op& a, const Op& b);
/// Whether two accesses or opaque operations must keep their order.
bool conflict(const Kernel& kernel, const Op& a, const Op& b);
/// What in `scope` conflicts with `access`, which may be among it. If another role does, so do the uses of channels.
std::vector<Op*> conflicts_in(const Kernel& kernel, const Block& scope, const Op& access);
/// Whether the kernel may write the very array that `load` reads, anywhere.
bool is_array_written(const Kernel& kernel, const Op& load);

}  // namespace tile2cu::ir
