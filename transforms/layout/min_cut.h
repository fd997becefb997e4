// The best choice between two alternatives for each of many things, where neighbours gain by choosing alike.
#pragma once

#include <cstdint>
#include <vector>

namespace tile2cu::transforms {

class MinCut {
 public:
  static constexpr int64_t kForbidden = int64_t{1} << 60;

  /// A new thing that either stays or changes.
  int add_node();
  /// What it costs more if `node` changes; negative for a gain.
  void add_cost(int node, int64_t cost) { excess_[node] -= cost; }
  /// What it costs if `changing` changes while `staying` stays; not negative.
  void add_cost(int changing, int staying, int64_t cost);

  /// Which nodes change in the cheapest choice. Of several, this is the one that changes the fewest, which does not
  /// depend on the order of the nodes.
  std::vector<bool> solve();

 private:
  /// Each arc is followed or preceded by its reverse.
  struct Arc {
    int head;
    int64_t capacity;
  };

  /// Finds a forest of paths from the nodes with an excess, and gives its nodes with each after its parent.
  std::vector<int> search(std::vector<int>& parent_arcs) const;

  std::vector<Arc> arcs_;
  std::vector<std::vector<int>> arcs_from_;
  /// The capacity from the source, less that to the sink.
  std::vector<int64_t> excess_;
};

}  // namespace tile2cu::transforms
