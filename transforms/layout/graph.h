// The tiles and operations that need a layout, and what joins them.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <vector>

#include "transforms/layout/flow.h"

namespace tile2cu::transforms {

/// What has one layout: an operation with its results, or the faces of a value that a branch or a loop passes on.
struct LayoutNode {
  const Op* op;
  /// Null for a store.
  const Value* tile;
  Shape shape;
  int warps;
  /// How often it runs.
  double frequency;
  /// An instruction dictates it.
  std::optional<Layout> fixed;
  /// Otherwise the fixed layout is only of use to a tile that has it anyway.
  bool is_anchor = true;
  /// The `LayoutUses` of its tiles, and the edges that bring its operands as pairs of those and a position in them.
  llvm::SmallVector<int, 1> outputs;
  llvm::SmallVector<std::pair<int, int>, 2> inputs;
};

/// The users that a tile reaches in one way: directly, where those of one layout share a conversion, or through a view
/// or a concatenation.
struct LayoutUses {
  const Value* tile;
  int source;
  const Op* through;
  /// How often a conversion would run.
  double frequency;
  llvm::SmallVector<int, 2> users;
};

struct LayoutGraph {
  explicit LayoutGraph(const Kernel& kernel);

  std::vector<LayoutNode> nodes;
  std::vector<LayoutUses> uses;
  llvm::DenseMap<const Value*, int> node_of_tile;
  /// Of the accesses, calls, reductions and scans.
  llvm::DenseMap<const Op*, int> node_of_op;
  llvm::DenseMap<const Block*, double> frequencies;

  /// The layout that a user has if it takes the tile as it is, and the other way round. A layout does not pass to a
  /// larger tile that the smaller one is stretched to, or reduced from.
  std::optional<Layout> downstream(const LayoutUses& edge, int user, const Layout& source) const;
  std::optional<Layout> upstream(const LayoutUses& edge, const Layout& user) const;
};

}  // namespace tile2cu::transforms
