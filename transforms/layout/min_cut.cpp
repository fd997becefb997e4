// Maximum flow by augmenting paths. All paths of one breadth-first forest are filled in two sweeps over it, which keeps
// a long chain of operations from taking quadratic time.
#include "transforms/layout/min_cut.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

namespace tile2cu::transforms {

int MinCut::add_node() {
  arcs_from_.emplace_back();
  excess_.push_back(0);
  return static_cast<int>(excess_.size()) - 1;
}

void MinCut::add_cost(int changing, int staying, int64_t cost) {
  if (cost == 0) return;
  arcs_from_[changing].push_back(static_cast<int>(arcs_.size()));
  arcs_.push_back({staying, cost});
  arcs_from_[staying].push_back(static_cast<int>(arcs_.size()));
  arcs_.push_back({changing, 0});
}

std::vector<int> MinCut::search(std::vector<int>& parent_arcs) const {
  std::vector<int> reached;
  parent_arcs.assign(excess_.size(), -1);
  for (const auto [node, excess] : llvm::enumerate(excess_)) {
    if (excess > 0) reached.push_back(static_cast<int>(node));
  }
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const int arc : arcs_from_[reached[next]]) {
      const auto [head, capacity] = arcs_[arc];
      if (capacity == 0 || excess_[head] > 0 || parent_arcs[head] >= 0) continue;
      parent_arcs[head] = arc;
      reached.push_back(head);
    }
  }
  return reached;
}

std::vector<bool> MinCut::solve() {
  std::vector<int> parent_arcs;
  std::vector<int> reached = search(parent_arcs);
  for (; llvm::any_of(reached, [&](int node) { return excess_[node] < 0; }); reached = search(parent_arcs)) {
    // What each subtree can take in.
    std::vector<int64_t> demands(excess_.size());
    for (const int node : llvm::reverse(reached)) {
      const int arc = parent_arcs[node];
      if (arc < 0) continue;
      demands[node] = std::min(demands[node] - excess_[node], arcs_[arc].capacity);
      demands[arcs_[arc ^ 1].head] += demands[node];
    }
    // A node keeps what it lacks itself, and hands on the rest.
    for (const int node : reached) {
      const int arc = parent_arcs[node];
      if (arc < 0) continue;
      int64_t& offered = excess_[arcs_[arc ^ 1].head];
      const int64_t flow = std::clamp<int64_t>(offered, 0, demands[node]);
      offered -= flow;
      excess_[node] += flow;
      arcs_[arc].capacity -= flow;
      arcs_[arc ^ 1].capacity += flow;
    }
  }
  std::vector<bool> changes(excess_.size());
  for (const int node : reached) changes[node] = true;
  return changes;
}

}  // namespace tile2cu::transforms
