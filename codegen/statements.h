// The code for each kind of operation.
#pragma once

#include "codegen/frame.h"
#include "ir/tokens.h"

namespace tile2cu::codegen {

// control_flow.cpp
/// Quotes the statement of `op` before the next line, if the reader needs it.
void quote(Frame& frame, const Op& op);
/// All operations but the final yield.
void write_block(Frame& frame, const Block& block);
/// Assigns all at once: no target changes before every source is read. The targets are laid out `like` those values.
void write_assignments(Frame& frame, llvm::ArrayRef<Variable> targets, llvm::ArrayRef<Value*> like,
                       llvm::ArrayRef<Value*> sources);

// chains.cpp
/// Gives the last operation that it has written, which may be a later one.
const Op* write_pure(Frame& frame, const Op& op);

// short_branches.cpp
/// False, with nothing written, if it has no short form.
bool write_short_branch(Frame& frame, const Op& branch);

// checks.cpp
void write_check(Frame& frame, const Op& op);

// copies.cpp
void write_copy(Frame& frame, const Op& op);

// division.cpp
void write_shared_division(Frame& frame, const Op& op);

// global.cpp
void write_access(Frame& frame, const Op& op);

// shared.cpp
void write_shared_transfer(Frame& frame, const Op& op);

// shuffle.cpp
void write_shuffle(Frame& frame, const Op& op);
void write_permutation(Frame& frame, const Op& op);

// tma.cpp
void write_tma_load(Frame& frame, const Op& op);
void write_piece(Frame& frame, const Op& op);
void write_tma_store(Frame& frame, const Op& op);
void write_queue_step(Frame& frame, const Op& op);

// roles.cpp
/// With threads that are counted from the role's first.
void write_role_body(Frame& frame, const Op& op);
void write_roles(Frame& frame, const Op& specialize);
void write_map(Frame& frame, const Op& op);
/// Numbers the groups of threads, short of the whole block, that `sync_threads` joins. Gives their sizes.
std::vector<int> number_thread_groups(Frame& frame);
void write_per_thread(Frame& frame, const Op& op);

// reduce.cpp
void write_reduction(Frame& frame, const Op& op);

// sum.cpp
void write_sum(Frame& frame, const Op& op);
void write_set_slice(Frame& frame, const Op& op);

// slide.cpp
void write_slide(Frame& frame, const Op& op);

// merge.cpp
void write_merge(Frame& frame, const Op& op);

// radix.cpp
void write_radix_sort(Frame& frame, const Op& op);

// sort.cpp
void write_sort(Frame& frame, const Op& op);

// tcgen05.cpp
void write_tensor_load(Frame& frame, const Op& op);
void write_tensor_store(Frame& frame, const Op& op);
/// A commit or a release by the issuer, or a release of its sums.
void write_tensor_signal(Frame& frame, const Op& step, const Expr& barrier);

// mma.cpp
void write_pack(Frame& frame, const Op& op);
void write_ping_pong(Frame& frame, const Op& op);
void write_mma(Frame& frame, const Op& op);
void write_mma_wait(Frame& frame, const Op& op);

}  // namespace tile2cu::codegen
