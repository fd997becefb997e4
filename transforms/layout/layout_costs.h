// What the nodes and edges of a `LayoutGraph` cost in given layouts: issue slots, times how often they run.
#pragma once

#include <llvm/ADT/StringMap.h>

#include <deque>
#include <unordered_map>

#include "transforms/analysis/assumptions.h"
#include "transforms/cost/accesses.h"
#include "transforms/layout/graph.h"

namespace tile2cu::transforms {

/// The number of a layout in `LayoutCosts`.
using Label = int;

class LayoutCosts {
 public:
  LayoutCosts(const Kernel& kernel, const Plan& plan, const LayoutGraph& graph, Assumptions& facts)
      : kernel_(kernel), plan_(plan), graph_(graph), facts_(facts) {}

  Label label_of(const Layout& layout);
  const Layout& layout_of(Label label) const { return layouts_[label]; }

  int64_t of_node(int node, Label label);
  /// What a user in that layout asks of the tile. Users that ask the same share its cost.
  Label request(const LayoutUses& edge, Label user);
  int64_t of_request(int uses, Label source, Label request);

 private:
  Work own_work(int index, const Layout& layout);
  Work window_work(const Op& window, const Layout& layout);
  Work edge_work(const LayoutUses& edge, const Layout& from, const Layout& to);
  Work conversion(const Value& tile, const Layout& from, const Layout& to);

  const Kernel& kernel_;
  const Plan& plan_;
  const LayoutGraph& graph_;
  Assumptions& facts_;
  std::deque<Layout> layouts_;
  std::unordered_multimap<size_t, Label> labels_;
  llvm::DenseMap<int, AccessPattern> patterns_;
  llvm::DenseMap<std::pair<int, Label>, int64_t> node_costs_;
  llvm::DenseMap<std::tuple<int, Label, Label>, int64_t> request_costs_;
  /// By the type, the warps and the two layouts.
  llvm::StringMap<Work> conversions_;
  /// How many windows of a tile a block reads.
  llvm::DenseMap<std::pair<const Value*, const Block*>, double> window_counts_;
};

}  // namespace tile2cu::transforms
