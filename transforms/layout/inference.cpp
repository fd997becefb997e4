// Each anchor proposes a layout, which spreads as far as operations carry it for free. At first a tile takes the first
// that reaches it. Then each proposal is tried in turn: a minimum cut finds the tiles that do best to change to it, and
// so where the conversions go. This is the expansion move of Boykov, Veksler and Zabih.
#include "transforms/layout/inference.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "transforms/cost/parameters.h"
#include "transforms/layout/cells.h"
#include "transforms/layout/layout_costs.h"
#include "transforms/layout/min_cut.h"
#include "transforms/layout/proposals.h"
#include "transforms/layout/vectors.h"

namespace tile2cu::transforms {
namespace {

constexpr Label kNoLabel = -1;
/// These two keep the time linear in the size of a kernel.
constexpr size_t kMostTriesOfNode = 24;
constexpr int kMostRounds = 3;

/// Another layout for some nodes.
using Move = llvm::MapVector<int, Label>;

class Search {
 public:
  Search(const LayoutGraph& graph, LayoutCosts& costs)
      : labels(graph.nodes.size(), kNoLabel), graph_(graph), costs_(costs), is_for_axis_(labels.size()) {
    for (const auto [label, node] : llvm::zip(labels, graph.nodes)) {
      if (node.fixed) label = costs.label_of(*node.fixed);
    }
  }

  std::vector<Label> labels;

  /// Gives the layout to the nodes that have none yet.
  void start_with(const Proposal& proposal) {
    const auto is_open = [&](int node, Label /*label*/) { return labels[node] == kNoLabel; };
    for (const auto& [node, label] : spread(proposal, is_open)) labels[node] = label;
  }

  /// Whether anything got cheaper.
  bool try_all(llvm::ArrayRef<Proposal> proposals) {
    std::vector<llvm::SmallVector<Label, 4>> tried(labels.size());
    const auto is_new = [&](int node, Label label) {
      // The cost of a product is not counted here, so it keeps the layout that it started with.
      if (graph_.nodes[node].fixed || graph_.nodes[node].op->is(OpKind::Mma) ||
          tried[node].size() == kMostTriesOfNode || llvm::is_contained(tried[node], label))
        return false;
      tried[node].push_back(label);
      return true;
    };
    bool has_gained = false;
    for (const Proposal& proposal : proposals) {
      if (proposal.anchor == Anchor::Default) continue;
      Move move = spread(proposal, is_new);
      move.remove_if([&](const auto& entry) { return labels[entry.first] == entry.second; });
      if (!move.empty()) has_gained |= apply_if_cheaper(best_part(move), proposal);
      // A cut misses the move in which a tile and its transpose come to have one layout, and so to differ.
      for (const auto& [node, label] : move) {
        if (!graph_.nodes[node].op->is(OpKind::Permute) || labels[node] == label || !is_taken_apart(node)) continue;
        Move alone;
        alone.insert({node, label});
        has_gained |= apply_if_cheaper(alone, proposal);
      }
    }
    return has_gained;
  }

  /// Of the whole kernel, and the part of that which loops spend on moving elements.
  std::pair<int64_t, int64_t> total_and_moving_cost() {
    int64_t total = 0, moving = 0;
    for (const auto [node, label] : llvm::enumerate(labels)) total += costs_.of_node(static_cast<int>(node), label);
    for (const auto [uses, edge] : llvm::enumerate(graph_.uses)) {
      const int64_t cost = cost_of_edge(static_cast<int>(uses));
      total += cost;
      if (edge.frequency > 1) moving += cost;
    }
    return {total, moving};
  }

 private:
  int64_t cost_of_edge(int uses) {
    const LayoutUses& edge = graph_.uses[uses];
    llvm::SmallSetVector<Label, 2> requests;
    for (const int user : edge.users) requests.insert(costs_.request(edge, labels[user]));
    int64_t cost = 0;
    for (const Label request : requests) cost += costs_.of_request(uses, labels[edge.source], request);
    return cost;
  }

  bool is_taken_apart(int node) const {
    return llvm::any_of(graph_.nodes[node].outputs, [&](int uses) {
      return graph_.uses[uses].through && graph_.uses[uses].through->is(OpKind::Window);
    });
  }

  Move spread(const Proposal& proposal, llvm::function_ref<bool(int node, Label label)> admits) {
    Move move;
    const auto offer = [&](int node, const std::optional<Layout>& layout) {
      if (!layout) return;
      const Op& op = *graph_.nodes[node].op;
      const Label label =
          costs_.label_of(is_access(op) ? with_longest_run(*layout, contiguous_axis(op), access_of(op).element(),
                                                           !is_loaded_ahead_of_mma(op))
                                        : *layout);
      if (admits(node, label)) move.insert({node, label});
    };
    if (graph_.nodes[proposal.node].fixed) {
      move.insert({proposal.node, labels[proposal.node]});
    } else {
      offer(proposal.node, proposal.layout);
    }
    for (size_t next = 0; next < move.size(); ++next) {
      const auto [node, label] = move.begin()[next];
      const Layout& layout = costs_.layout_of(label);
      for (const auto& [uses, position] : graph_.nodes[node].inputs) {
        const LayoutUses& edge = graph_.uses[uses];
        if (!move.contains(edge.source)) offer(edge.source, graph_.upstream(edge, layout));
      }
      for (const int uses : graph_.nodes[node].outputs) {
        for (const int user : graph_.uses[uses].users) {
          if (!move.contains(user)) offer(user, graph_.downstream(graph_.uses[uses], user, layout));
        }
      }
    }
    return move;
  }

  llvm::SetVector<int> edges_at(const Move& move) const {
    llvm::SetVector<int> edges;
    for (const auto& [node, label] : move) {
      edges.insert_range(graph_.nodes[node].outputs);
      edges.insert_range(llvm::make_first_range(graph_.nodes[node].inputs));
    }
    return edges;
  }

  /// The users of a tile that make one request: always, if they stay, or if they change.
  struct Requesters {
    bool is_certain = false;
    llvm::SmallVector<int, 2> staying, changing;
  };

  void add_edge(MinCut& cut, int uses, const Move& move) {
    const LayoutUses& edge = graph_.uses[uses];
    const auto place = [&](int node) { return static_cast<int>(move.find(node) - move.begin()); };
    const auto changed = [&](int node) { return move.contains(node) ? move.lookup(node) : labels[node]; };
    llvm::SmallMapVector<Label, Requesters, 2> requests;
    for (const int user : edge.users) {
      const Label before = costs_.request(edge, labels[user]), after = costs_.request(edge, changed(user));
      if (before == after) {
        requests[before].is_certain = true;
      } else {
        requests[before].staying.push_back(place(user));
        requests[after].changing.push_back(place(user));
      }
    }
    for (const auto& [request, users] : requests) {
      const int64_t if_stays = costs_.of_request(uses, labels[edge.source], request),
                    if_changes = costs_.of_request(uses, changed(edge.source), request);
      if (users.is_certain) {
        if (if_stays != if_changes) cut.add_cost(place(edge.source), if_changes - if_stays);
        continue;
      }
      // A further node changes if any of these users does. No cut can reward differing, so that takes the dearer cost.
      if (!users.changing.empty()) {
        const int any = cut.add_node();
        for (const int user : users.changing) cut.add_cost(user, any, MinCut::kForbidden);
        cut.add_cost(any, if_changes);
        if (if_stays > if_changes) cut.add_cost(any, place(edge.source), if_stays - if_changes);
      }
      // And this one only if all do.
      if (!users.staying.empty()) {
        const int all = cut.add_node();
        for (const int user : users.staying) cut.add_cost(all, user, MinCut::kForbidden);
        cut.add_cost(all, -if_stays);
        if (if_changes > if_stays) cut.add_cost(place(edge.source), all, if_changes - if_stays);
      }
    }
  }

  Move best_part(Move move) {
    MinCut cut;
    for (const auto& [node, label] : move)
      cut.add_cost(cut.add_node(), costs_.of_node(node, label) - costs_.of_node(node, labels[node]));
    for (const int uses : edges_at(move)) add_edge(cut, uses, move);
    const std::vector<bool> changes = cut.solve();
    size_t next = 0;
    move.remove_if([&](const auto& /*entry*/) { return !changes[next++]; });
    return move;
  }

  /// Of the nodes of `move` and their edges, in their present layouts.
  int64_t cost_around(const Move& move) {
    int64_t cost = 0;
    for (const auto& [node, label] : move) cost += costs_.of_node(node, labels[node]);
    for (const int uses : edges_at(move)) cost += cost_of_edge(uses);
    return cost;
  }

  bool apply_if_cheaper(Move move, const Proposal& proposal) {
    const auto swap_labels = [&] {
      for (auto& [node, label] : move) std::swap(labels[node], label);
    };
    const int64_t before = cost_around(move);
    // A later layout for an axis only competes with the first.
    const bool is_for_axis = proposal.anchor == Anchor::Axis;
    const double share = !is_for_axis ? kLayoutGain : is_for_axis_[proposal.node] ? 0 : kAxisLayoutGain;
    const auto least_gain = static_cast<int64_t>(share * static_cast<double>(before));
    swap_labels();
    if (cost_around(move) >= before - least_gain) {
      swap_labels();
      return false;
    }
    for (const int node : move.keys()) is_for_axis_[node] = is_for_axis;
    return true;
  }

  const LayoutGraph& graph_;
  LayoutCosts& costs_;
  /// Whether a node has its layout from such a proposal.
  std::vector<bool> is_for_axis_;
};

/// `first`, unless null, spreads before all others.
Search search_from(const Proposal* first, llvm::ArrayRef<Proposal> proposals, const LayoutGraph& graph,
                   LayoutCosts& costs) {
  Search search(graph, costs);
  if (first) search.start_with(*first);
  for (const Proposal& proposal : proposals) search.start_with(proposal);
  for (int round = 0; round < kMostRounds && search.try_all(proposals);) ++round;
  return search;
}

/// The moves end in a local optimum. Where the loops of a small kernel then mostly move elements, the search starts
/// again from the layouts that keep an axis together.
std::vector<Label> best_labels(const LayoutGraph& graph, LayoutCosts& costs, llvm::ArrayRef<Proposal> proposals) {
  constexpr size_t kMostNodes = 96, kMostStarts = 8;
  Search search = search_from(nullptr, proposals, graph, costs);
  const auto is_product = [](const LayoutNode& node) { return node.op->is(OpKind::Mma); };
  if (graph.nodes.size() > kMostNodes || llvm::any_of(graph.nodes, is_product)) return search.labels;
  auto [least, moving] = search.total_and_moving_cost();
  std::vector<Label> labels = search.labels;
  llvm::SmallSetVector<Label, kMostStarts> starts;
  for (const Proposal& proposal : 2 * moving > least ? proposals : llvm::ArrayRef<Proposal>()) {
    if (proposal.anchor != Anchor::Axis || starts.size() == kMostStarts ||
        !starts.insert(costs.label_of(proposal.layout)))
      continue;
    Search other = search_from(&proposal, proposals, graph, costs);
    const int64_t total = other.total_and_moving_cost().first;
    if (static_cast<double>(total) >= (1 - kAxisLayoutGain) * static_cast<double>(least)) continue;
    least = total;
    labels = other.labels;
  }
  return labels;
}

}  // namespace

WantedLayouts infer_layouts(const Kernel& kernel, const Plan& plan, Assumptions& facts) {
  const LayoutGraph graph(kernel);
  LayoutCosts costs(kernel, plan, graph, facts);
  const std::vector<Label> labels = best_labels(graph, costs, propose_layouts(graph, facts));

  WantedLayouts wanted;
  for (const auto& [tile, node] : graph.node_of_tile)
    wanted.tiles[tile] = costs.layout_of(labels[node]).sliced(tile->shape());
  for (const auto& [op, node] : graph.node_of_op) wanted.operations[op] = costs.layout_of(labels[node]);
  for (auto& [op, layout] : wanted.operations) {
    if (const auto regrouped = plan.may_coalesce ? regrouped_store(kernel, *op, layout, facts) : std::nullopt)
      layout = regrouped->layout;
  }
  return wanted;
}

}  // namespace tile2cu::transforms
