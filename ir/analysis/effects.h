// What operations do besides giving results.
#pragma once

#include "ir/analysis/alias.h"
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

/// Who touches the memory. All but the threads go on after their operation has returned, until a wait.
enum class Agent : uint8_t { Threads, AsyncCopy, Tma, TensorCores };

/// These reach shared memory by another way than threads and cp.async do, which only a proxy fence orders with theirs.
inline bool uses_async_proxy(Agent agent) { return agent == Agent::Tma || agent == Agent::TensorCores; }

/// `base + offset` modulo the stages of a buffer; `base` is null for a constant.
struct Stage {
  const Value* base = nullptr;
  int64_t offset = 0;

  bool operator==(const Stage&) const = default;
};
Stage stage_of(const Value* value, int64_t stages);

/// One read or write.
struct Effect {
  enum class Place : uint8_t {
    Buffer,
    /// What the operation's pointer leads to; all that it can reach, if it is opaque.
    Array,
    /// The text that the kernel prints.
    Output,
    /// Whatever roles do.
    Everything,
  };

  const Op* op;
  Place place;
  bool writes = false;
  Agent agent = Agent::Threads;
  const Buffer* buffer = nullptr;
  /// None if it may be any.
  std::optional<Stage> stage;
  /// Which thread touches which element of the buffer; null if that is not known.
  const Layout* layout = nullptr;

  bool operator==(const Effect&) const = default;
};

/// The threads that a barrier joins. A *team* is a role, or outside roles the block.
enum class Scope : uint8_t { None, Warp, Team };

/// All that barriers and fences are derived from.
struct Effects {
  /// What it begins, before any barrier of its own. Earlier effects that conflict must be over by then.
  llvm::SmallVector<Effect, 2> started;
  /// What a thread has finished of its own share when it goes on, since any barrier of the operation's own.
  llvm::SmallVector<Effect, 2> finished;
  /// What an mbarrier has shown each thread to be finished in all threads.
  llvm::SmallVector<Effect, 0> received;
  Scope joins = Scope::None;
  /// It lets another role go on; and that role then has TMA overwrite what these threads have read.
  bool signals = false, frees_for_tma = false;
};
Effects effects_of(const Op& op);

/// Whether one block may wait for another, so that the order in which they start matters.
bool blocks_communicate(const Kernel& kernel);

/// The loop in `scope` that walks the logical grid of a persistent kernel.
Op& grid_loop(const Block& scope);
/// The innermost loop around `op`, within one block of the logical grid.
Op* enclosing_loop(const Op& op);
/// Whether `op` is part of the function of a reduction or a scan, where each thread has scalars of its own.
bool is_in_combiner(const Op& op);
/// Whether some execution of `a` may come before one of `b`, within one block of the logical grid.
bool may_precede(Op& a, Op& b);

/// A barrier of the cluster or of the grid.
inline bool joins_blocks(const Op& op) { return op.is(OpKind::ClusterSync) || op.is(OpKind::GridSync); }

}  // namespace tile2cu::ir
