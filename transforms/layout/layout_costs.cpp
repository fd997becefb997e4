#include "transforms/layout/layout_costs.h"

#include <llvm/ADT/Hashing.h>
#include <llvm/ADT/STLExtras.h>

#include <cmath>

#include "ir/analysis/effects.h"
#include "ir/base/text.h"
#include "ir/roles.h"
#include "transforms/cost/bank_conflicts.h"
#include "transforms/cost/conversions.h"
#include "transforms/cost/parameters.h"
#include "transforms/cost/reductions.h"
#include "transforms/layout/cells.h"
#include "transforms/layout/permutations.h"
#include "transforms/layout/vectors.h"
#include "transforms/layout/windows.h"
#include "transforms/memory/buffers.h"

namespace tile2cu::transforms {
namespace {

/// Whole numbers make equal sums equal in any order.
int64_t cost_of(Work work, double frequency, int warps) {
  constexpr double kSteps = 16, kMost = 1e13;
  work.barriers *= std::max(warps / kWarpsOfSmallBlock, 1.0);
  return std::llround(std::min(work.issue_slots() * frequency * kSteps, kMost));
}

/// Whether threads write it to a buffer for its users; a load goes there as a copy.
bool is_staged_by_threads(const Value* tile) {
  return loads_of(tile).empty() && llvm::any_of(tile->uses(), reads_from_shared);
}

/// The iterations of an unrolled loop mostly share the barriers of their reductions.
Work in_batch(const Op& op, Work work) {
  const Op* loop = op.parent();
  if (!op.is(OpKind::Scan) && loop && loop->is(OpKind::For) && loop->as<LoopHints>().unroll == 0)
    work.barriers /= static_cast<double>(trip_count(*loop).value_or(1));
  return work;
}

}  // namespace

Label LayoutCosts::label_of(const Layout& layout) {
  size_t hash = 0;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    for (const Digit& digit : layout.digits(axis)) hash = llvm::hash_combine(hash, axis, digit.extent, digit.stride);
  }
  for (const auto& [key, label] : llvm::make_range(labels_.equal_range(hash))) {
    if (layouts_[label] == layout) return label;
  }
  layouts_.push_back(layout);
  return labels_.emplace(hash, layouts_.size() - 1)->second;
}

/// Windows that overlap within a thread share their reads, as far as the loops that move them are unrolled.
Work LayoutCosts::window_work(const Op& window, const Layout& layout) {
  const Value* tile = window.operand(0);
  const Block* straight = window.block();
  while (straight != tile->block() && straight->parent()->is(OpKind::For) &&
         straight->parent()->as<LoopHints>().unroll == 0)
    straight = straight->parent()->block();
  const auto [count, is_new] = window_counts_.try_emplace({tile, straight});
  for (const Use& use : is_new ? tile->uses() : llvm::ArrayRef<Use>()) {
    if (use.user->is(OpKind::Window) && straight->contains(use.user->block()))
      count->second += graph_.frequencies.at(use.user->block()) / graph_.frequencies.at(straight);
  }
  const double separate = count->second * static_cast<double>(layout.registers());
  const double share = std::min(static_cast<double>(reads_of_window(window, layout)) / separate, 1.0);
  const bool is_own = layout == window_layout(window, warps_at(kernel_, window));
  return view_work(window, layout) * (is_own ? share : share * kUnsuitedWindow);
}

Work LayoutCosts::own_work(int index, const Layout& layout) {
  constexpr Work kCall{.instructions = kRoutineInstructions};
  const LayoutNode& node = graph_.nodes[index];
  const Op& op = *node.op;
  const auto registers = static_cast<double>(layout.registers());
  if (is_read_back(op)) return read_back_work(*op.result(), layout);
  if (is_loaded_ahead_of_mma(op)) {
    const Buffer buffer = buffer_ahead_of(op);
    return shared_work(buffer, plain_transfer(buffer, layout));
  }
  if (is_access(op)) {
    if (const auto regrouped = plan_.may_coalesce ? regrouped_store(kernel_, op, layout, facts_) : std::nullopt)
      return regrouped->work;
    if (!patterns_.contains(index)) patterns_.try_emplace(index, op, facts_);
    return patterns_.at(index).work(layout, node.warps);
  }
  if (op.is(OpKind::Reduce) || op.is(OpKind::Scan)) return in_batch(op, reduction_work(op, layout));
  if (op.is(OpKind::Sum)) return in_batch(op, thread_sum_work(op, layout) + joint_sum_work(op, layout));
  if (is_shifted_window(op)) return window_work(op, layout);
  if (op.is(OpKind::Map)) return (is_opaque(op) ? kCall + work_near_elements(node.shape, layout) : kCall) * registers;
  if (permuted_axis(op))
    return permutation_work(kernel_, op, layout)
        .value_or(gather_work(layout) + staging_work(kernel_, *op.operand(0), layout));
  if (op.is(OpKind::Gather)) return gather_work(layout);
  return {.instructions = op.is(OpKind::Elementwise) ? registers : 0};
}

int64_t LayoutCosts::of_node(int index, Label label) {
  if (const auto known = node_costs_.find({index, label}); known != node_costs_.end()) return known->second;
  const LayoutNode& node = graph_.nodes[index];
  const Layout& layout = layouts_[label];
  Work work = own_work(index, layout);
  if (const Value* tile = node.tile) {
    // Of the threads that hold copies, only one makes an atomic or a call, and hands its result to the others.
    const bool is_handed_on = (node.op->is(OpKind::Atomic) || is_opaque(*node.op)) && !tile->uses().empty() &&
                              !layout.unused_digits(node.warps).empty();
    if (is_handed_on || is_staged_by_threads(tile)) work += staging_work(kernel_, *tile, layout.sliced(tile->shape()));
  }
  return node_costs_[{index, label}] = cost_of(work, node.frequency, node.warps);
}

Label LayoutCosts::request(const LayoutUses& edge, Label user) {
  return edge.through ? user : label_of(layouts_[user].sliced(edge.tile->shape()));
}

Work LayoutCosts::conversion(const Value& tile, const Layout& from, const Layout& to) {
  if (from.same_threads(to)) return {};
  const auto [entry, is_new] = conversions_.try_emplace(
      cat(to_string(tile.type), warps_in(kernel_, *tile.block()), " ", label_of(from), " ", label_of(to)));
  if (is_new) entry->second = conversion_work(kernel_, tile, from, to);
  return entry->second;
}

Work LayoutCosts::edge_work(const LayoutUses& edge, const Layout& from, const Layout& to) {
  if (!edge.through) return conversion(*edge.tile, from, to);
  const Op& op = *edge.through;
  if (op.is(OpKind::Concatenate)) {
    if (const auto part = layout_of_joined_part(op, *edge.tile, to)) return conversion(*edge.tile, from, *part);
    const double share = static_cast<double>(edge.tile->type.size()) / static_cast<double>(op.result()->type.size());
    return staging_work(kernel_, *edge.tile, from) + staging_work(kernel_, *op.result(), to) * share;
  }
  if (const auto layout = layout_after(op, from)) return conversion(*op.result(), *layout, to);
  const Work trip = view_trip_work(kernel_, op, from, to);
  const auto shuffles = op.is(OpKind::Window) ? shuffle_work(*edge.tile, from, to, &op) : std::nullopt;
  return shuffles && shuffles->issue_slots() <= trip.issue_slots() ? *shuffles : trip;
}

int64_t LayoutCosts::of_request(int uses, Label source, Label request) {
  const LayoutUses& edge = graph_.uses[uses];
  if (!edge.through && source == request) return 0;
  if (const auto known = request_costs_.find({uses, source, request}); known != request_costs_.end())
    return known->second;
  Work work = edge_work(edge, layouts_[source].sliced(edge.tile->shape()), layouts_[request]);
  // A kernel that is short of shared memory spends it on nothing that only saves time.
  constexpr double kLastResort = 1024;
  if (!plan_.may_coalesce && work.barriers > 0) work = work * kLastResort;
  return request_costs_[{uses, source, request}] = cost_of(work, edge.frequency, graph_.nodes[edge.source].warps);
}

}  // namespace tile2cu::transforms
