// What operations do besides giving results.
#pragma once

#include "ir/kernel.h"

namespace tile2cu::ir {

/// Its results depend on its operands alone, and it has no regions.
bool is_pure(const Op& op);
/// It must stay even if its results are not used. Says nothing of its regions.
bool has_effect(const Op& op);

/// Whether it may fault on operands that the program would never have given it.
bool may_trap(const Op& op);

bool writes_global(const Op& op);
/// It may read and write any memory that it can reach: the user's own CUDA, or the rest of a cluster.
bool is_opaque(const Op& op);
/// It orders other accesses, as an atomic or by being opaque.
bool is_ordering(const Op& op);

/// Whether one block may wait for another, so that the order in which they start matters.
bool blocks_communicate(const Kernel& kernel);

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

/// The loop in `scope` that walks the logical grid of a persistent kernel.
Op& grid_loop(const Block& scope);
/// The innermost loop around `op`, within one block of the logical grid.
Op* enclosing_loop(const Op& op);
/// Whether `op` is part of the function of a `Reduce` or a `Scan`, where each thread has scalars of its own.
bool is_in_combiner(const Op& op);
/// Whether some execution of `a` may come before one of `b`, within one block of the logical grid.
bool may_precede(Op& a, Op& b);

}  // namespace tile2cu::ir
