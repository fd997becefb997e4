// Where a chain of windows is cut into sweeps, and what patch each thread takes.
#pragma once

#include <llvm/ADT/MapVector.h>

#include "ir/access.h"
#include "transforms/layout/chains.h"

namespace tile2cu::transforms {

/// Neighbouring stages that each thread runs by itself, for a patch of their results and the margins that those need.
struct Sweep {
  llvm::ArrayRef<ChainStage> stages;
  /// What it reads from buffers or from coordinates, and what it writes to buffers, in `shape`.
  Values inputs, outputs;
  Shape shape;
  /// Unless null, it is the only user of one of the outputs, which then goes to its array row by row and has no buffer.
  Op* store = nullptr;
  /// The axis along which threads go from one row to the next, or -1.
  int axis = -1;
  /// The earlier rows that it keeps of each tile.
  llvm::SmallMapVector<Value*, int64_t, 8> depths;
  Shape patch, counts;
  /// The rows in an iteration of its loop; 0 for all.
  int unroll = 0;

  /// By how much a tile is longer than the results along an axis.
  int64_t margin(const Shape& tile, int along) const { return std::max<int64_t>(tile[along] - shape[along], 0); }
  /// A thread's share of a tile, and of one of its rows.
  Shape share(const Shape& tile) const;
  Shape row(const Shape& tile) const;
  bool is_stored(const Value* output) const { return store && access_of(*store).data == output; }
  /// The rows that are read before the first result is complete.
  int64_t lead() const;
  /// The elements that a thread can move at once between a buffer and a row.
  int64_t vector(Element element) const;
};

/// The first user of the outputs, if it is a plain store of rows that can take its place in the sweep's loop.
Op* first_store(const Sweep& sweep);
/// Of a matrix: the present rows of all patches, with those that lie side by side joined. None if threads do not divide
/// so.
std::optional<Layout> layout_of_stored_rows(const Sweep& sweep, int warps);

struct SweepPlan {
  /// Stages that are in none run as usual, with their windows in shared memory.
  std::vector<Sweep> sweeps;
  /// Of all warps, for the whole chain.
  double issue_slots = 0;
};

SweepPlan plan_sweeps(const Chain& chain, int warps);

/// At most `warps`. Fewer have larger patches, and compute less twice.
int warps_for_sweeps(const Kernel& kernel, int warps);

}  // namespace tile2cu::transforms
