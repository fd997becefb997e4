#include "transforms/layout/graph.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/builder.h"
#include "ir/roles.h"
#include "ir/sorting.h"
#include "transforms/cost/parameters.h"
#include "transforms/layout/operand_layouts.h"
#include "transforms/layout/permutations.h"
#include "transforms/layout/slides.h"
#include "transforms/layout/sort.h"
#include "transforms/layout/windows.h"

namespace tile2cu::transforms {
namespace {

class GraphBuilder {
 public:
  GraphBuilder(const Kernel& kernel, LayoutGraph& graph) : kernel_(kernel), graph_(graph) {}

  void visit(const Block& block, double frequency) {
    // This keeps the costs of deep nests within 64 bits.
    constexpr double kMostFrequent = 1 << 20;
    graph_.frequencies[&block] = frequency;
    for (Op* op : block.ops()) {
      visit(*op);
      const double times = is_loop(*op)         ? static_cast<double>(trip_count(*op).value_or(kAssumedTrips))
                           : op->is(OpKind::If) ? 0.5
                                                : 1;
      for (const auto& region : op->regions()) visit(*region, std::clamp(frequency * times, 0.125, kMostFrequent));
    }
  }

 private:
  int add_node(const Op& op, const Value* tile, const Shape& shape, std::optional<Layout> fixed = {}) {
    graph_.nodes.push_back(
        {&op, tile, shape, warps_at(kernel_, op), graph_.frequencies.at(op.block()), std::move(fixed)});
    return static_cast<int>(graph_.nodes.size()) - 1;
  }

  int add_tile(const Op& op, const Value* tile, std::optional<Layout> fixed = {}) {
    return graph_.node_of_tile[tile] = add_node(op, tile, tile->shape(), std::move(fixed));
  }

  /// Conversions leave the loops that do not change the tile, along with its views.
  double frequency_of(const Value* tile) const {
    while (tile->op() && rearranges(*tile->op())) tile = tile->op()->operand(0);
    return graph_.frequencies.at(tile->block());
  }

  int add_uses(const Value* tile, int source, const Op* through) {
    const double frequency =
        through && !rearranges(*through) ? graph_.frequencies.at(through->block()) : frequency_of(tile);
    graph_.nodes[source].outputs.push_back(static_cast<int>(graph_.uses.size()));
    graph_.uses.push_back({tile, source, through, frequency});
    return graph_.nodes[source].outputs.back();
  }

  void add_user(int uses, int user) {
    graph_.nodes[user].inputs.emplace_back(uses, graph_.uses[uses].users.size());
    graph_.uses[uses].users.push_back(user);
  }

  void connect(const Value* tile, int user, const Op* through = nullptr) {
    if (!needs_layout(tile)) return;
    const int source = graph_.node_of_tile.at(tile);
    if (through) return add_user(add_uses(tile, source, through), user);
    const auto [entry, is_new] = direct_uses_.try_emplace(tile);
    if (is_new) entry->second = add_uses(tile, source, nullptr);
    add_user(entry->second, user);
  }

  /// For an operation that works on all its operands and results in one layout.
  void visit_whole(const Op& op, const Shape& shape) {
    if (shape.empty()) return;
    const int node = graph_.node_of_op[&op] = add_node(op, op.result_count() ? op.result() : nullptr, shape);
    for (const Value* result : op.results()) graph_.node_of_tile[result] = node;
    for (const Value* operand : op.operands()) connect(operand, node);
  }

  void demand(const Op& op, const Value* tile, const std::optional<Layout>& layout, bool is_anchor = true) {
    if (!layout || !needs_layout(tile)) return;
    connect(tile, add_node(op, nullptr, tile->shape(), layout));
    graph_.nodes.back().is_anchor = is_anchor;
  }

  void visit_mma(const Op& op) {
    const int warps = warps_at(kernel_, op);
    const auto& mma = op.as<MmaAttributes>();
    if (!is_on_tensor_cores(op)) return connect(op.operand(2), add_tile(op, op.result(), thread_mma_layout(op, warps)));
    const Layout layout = mma.atom->accumulator_layout(op.result()->shape(), mma.row_warps, mma.column_warps);
    connect(op.operand(2), add_tile(op, op.result(), layout));
    if (is_computed(op.operand(0)) || wants_fragments(kernel_, op))
      demand(op, op.operand(0), fragment_layout(op), wants_fragments(kernel_, op));
    for (int index = 0; index < 2 && !mma.atom->can_transpose; ++index) {
      if (index > 0 || !wants_fragments(kernel_, op))
        demand(op, op.operand(index), turning_layout(op.operand(index), 1 - index, warps));
    }
  }

  void visit_sort(const Op& op) {
    const SortLayouts layouts = sort_layouts(op, warps_at(kernel_, op));
    if (!gives_positions(op)) demand(op, op.operand(0), layouts.keys);
    for (const Value* result : op.results()) {
      const int sorted = add_node(op, result, result->shape(), layouts.results);
      // Long runs leave by a way of their own, which spreads them over the banks.
      graph_.nodes[sorted].is_anchor = !has_long_runs(layouts.results, op);
      add_user(add_uses(result, sorted, nullptr), add_tile(op, result));
    }
  }

  void visit_merge(const Op& op) {
    const auto& [axis, sorted, layout] = op.as<Merging>();
    demand(op, op.operand(sorted), list_layout(op));
    demand(op, op.operand(1 - sorted), layout);
    for (const Value* result : op.results()) add_tile(op, result, list_layout(op));
  }

  void visit_slide(const Op& op) {
    const int node = add_tile(op, op.result(), sliding_layout(op, warps_at(kernel_, op)));
    for (const Value* window : op.operands()) connect(window, node);
  }

  void visit(Op& op) {
    if (is_in_sweep(op.is(OpKind::Yield) && op.parent() ? *op.parent() : op)) return;
    if (is_access(op)) return visit_whole(op, op.as<AccessAttributes>().shape);
    if (op.is(OpKind::Map)) return visit_whole(op, op.as<Routine>().shape);
    if (op.is(OpKind::Reduce) || op.is(OpKind::Scan)) return visit_whole(op, op.operand(0)->shape());
    if (op.is(OpKind::Sum)) return visit_whole(op, op.as<Summation>().shape);
    if (op.is(OpKind::Slide)) return visit_slide(op);
    if (op.is(OpKind::Mma)) return visit_mma(op);
    if (op.is(OpKind::Sort)) return visit_sort(op);
    if (op.is(OpKind::Merge)) return visit_merge(op);
    for (unsigned i = 0; op.is(OpKind::Yield) && i < op.operands().size(); ++i) {
      if (needs_layout(op.operand(i))) connect(op.operand(i), graph_.node_of_tile.at(op.parent()->result(i)));
    }
    for (const Value* result : op.results()) {
      if (!needs_layout(result)) continue;
      const int node = add_tile(op, result);
      if (const auto iter_arg = carried(result)) {
        graph_.node_of_tile[iter_arg->argument] = node;
        connect(iter_arg->initial_value(), node);
      } else if (op.is(OpKind::Elementwise) || op.is(OpKind::Broadcast) || op.is(OpKind::Gather)) {
        for (const Value* operand : op.operands().drop_front(op.is(OpKind::Gather) && !permuted_axis(op)))
          connect(operand, node);
      } else if (op.is(OpKind::Concatenate) ? !is_only_read_from_shared(result)
                                            : is_view(op) && !is_shifted_window(op)) {
        for (const Value* operand : op.operands()) connect(operand, node, &op);
      }
    }
  }

  const Kernel& kernel_;
  LayoutGraph& graph_;
  llvm::DenseMap<const Value*, int> direct_uses_;
};

}  // namespace

LayoutGraph::LayoutGraph(const Kernel& kernel) { GraphBuilder(kernel, *this).visit(kernel.body, 1); }

std::optional<Layout> LayoutGraph::downstream(const LayoutUses& edge, int user, const Layout& source) const {
  const Layout layout = source.sliced(edge.tile->shape());
  if (!edge.through) return nodes[user].shape == edge.tile->shape() ? std::optional(layout) : std::nullopt;
  return is_view(*edge.through) ? layout_after(*edge.through, layout)
                                : layout_of_joined(*edge.through, *edge.tile, layout);
}

std::optional<Layout> LayoutGraph::upstream(const LayoutUses& edge, const Layout& user) const {
  if (nodes[edge.source].shape != edge.tile->shape()) return std::nullopt;
  if (!edge.through) return user.sliced(edge.tile->shape());
  return is_view(*edge.through) ? layout_before(*edge.through, user)
                                : layout_of_joined_part(*edge.through, *edge.tile, user);
}

}  // namespace tile2cu::transforms
