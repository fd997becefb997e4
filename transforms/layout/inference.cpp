#include "transforms/layout/inference.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include <deque>

#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "ir/roles.h"
#include "transforms/layout/operand_layouts.h"
#include "transforms/layout/sort.h"
#include "transforms/layout/vectors.h"
#include "transforms/layout/windows.h"

namespace tile2cu::transforms {
namespace {

class Inference {
 public:
  WantedLayouts wanted;

  void offer(const Value* value, const std::optional<Layout>& layout) {
    if (layout && needs_layout(value) && wanted.try_emplace(value, layout->sliced(value->shape())).second)
      work_.push_back(value);
  }

  /// For an operation that works on all its operands and results in one layout.
  void offer_all(const Op& op, const Layout& layout) {
    for (const Value* value : op.results())
      offer(value, op.is(OpKind::Reduce) ? layout.without_digits(op.as<Reduction>().axis) : layout);
    for (const Value* value : op.operands().drop_front(op.is(OpKind::Gather))) offer(value, layout);
  }

  void spread() {
    for (; !work_.empty(); work_.pop_front()) {
      const Value* value = work_.front();
      const Layout layout = wanted.at(value);
      to_definition(value, layout);
      for (const Use& use : value->uses()) to_user(value, use, layout);
    }
  }

 private:
  void to_definition(const Value* value, const Layout& layout) {
    if (const auto iter_arg = carried(value)) {
      for (const Value* face :
           {iter_arg->argument, iter_arg->result, iter_arg->next_value(), iter_arg->initial_value()})
        offer(face, layout);
      return;
    }
    const Op& op = *value->op();
    if (op.is(OpKind::If)) {
      for (const auto& region : op.regions()) offer(region->yield()->operand(value->index()), layout);
    } else if (rearranges(op)) {
      offer(op.operand(0), layout_before(op, layout));
    } else if (op.is(OpKind::Concatenate)) {
      for (const Value* part : op.operands()) offer(part, layout_of_joined_part(op, *part, layout));
    } else if (op.is(OpKind::Mma)) {
      offer(op.operand(2), layout);
    } else if (op.is(OpKind::Elementwise) || op.is(OpKind::Broadcast) || op.is(OpKind::Scan) || op.is(OpKind::Gather) ||
               op.is(OpKind::Map) || is_access(op)) {
      offer_all(op, layout);
    }
  }

  void to_user(const Value* value, const Use& use, const Layout& layout) {
    Op& op = *use.user;
    if (op.is(OpKind::Yield)) {
      offer(op.parent()->result(use.index), layout);
    } else if (is_loop(op)) {
      offer(op.result(use.index - (op.is(OpKind::For) ? kLoopBounds : 0)), layout);
    } else if (rearranges(op) || op.is(OpKind::Window)) {
      offer(op.result(), layout_after(op, layout));
    } else if (op.is(OpKind::Mma)) {
      if (use.index == 2) offer(op.result(), layout);
    } else if (op.is(OpKind::Reduce) || op.is(OpKind::Scan) ||
               (is_access(op) && op.as<AccessAttributes>().shape == value->shape()) ||
               (op.is(OpKind::Map) && op.as<Routine>().shape == value->shape()) ||
               ((op.is(OpKind::Elementwise) || (op.is(OpKind::Gather) && use.index > 0)) &&
                op.result()->shape() == value->shape())) {
      offer_all(op, layout);
    }
  }

  std::deque<const Value*> work_;
};

/// Whether a load gathers at positions computed from its coordinates. Neighbours mostly read near one another then, and
/// do so in one instruction only if they are in neighbouring lanes.
bool resamples(const Op& op) {
  const Value* offsets = access_of(op).offsets;
  if (!op.is(OpKind::Load) || !offsets || (op.parent() && op.parent()->is(OpKind::If))) return false;
  llvm::DenseSet<const Value*> seen;
  for (llvm::SmallVector<const Value*> work{offsets}; !work.empty();) {
    const Value* value = work.pop_back_val();
    if (value->type.is_scalar() || !seen.insert(value).second) continue;
    if (!value->op() || !is_pure(*value->op())) return false;
    llvm::append_range(work, value->op()->operands());
  }
  return true;
}

/// How much an access cares for its layout; of two in global memory, that of the wider elements cares more.
int concern_of(const Op& op) {
  if (contiguous_axis(op) < 0) return resamples(op) ? INT32_MAX : 0;
  if (!shared_array_of(op.operand(0))) return access_of(op).element().bytes();
  // Atomics move no vectors, and lanes that lie a vector apart would meet in the banks.
  return op.is(OpKind::Atomic) ? INT32_MAX : 0;
}

/// The nearest reduction that the tile reaches through arithmetic of its own shape.
const Op* reduction_of(const Value* tile) {
  llvm::SetVector<const Value*> reached;
  reached.insert(tile);
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const Use& use : reached[next]->uses()) {
      if (use.user->is(OpKind::Reduce)) return use.user;
      if (use.user->is(OpKind::Elementwise) && use.user->result()->shape() == tile->shape())
        reached.insert(use.user->result());
    }
  }
  return nullptr;
}

/// An access or a tile that may start a layout. Large ones go first, since a layout spreads to smaller tiles only.
struct Anchor {
  Op* access;
  const Value* tile;
  std::tuple<int64_t, bool, int, bool, int> priority;
};

}  // namespace

WantedLayouts infer_layouts(const Kernel& kernel, Assumptions& facts) {
  Inference inference;
  std::vector<Anchor> anchors;
  walk(kernel.body, [&](Op& op) {
    if (is_on_tensor_cores(op)) {
      const auto& split = op.as<MmaAttributes>();
      inference.offer(op.result(),
                      split.atom->accumulator_layout(op.result()->shape(), split.row_warps, split.column_warps));
    }
    const int order = -static_cast<int>(anchors.size());
    if (is_access(op) && !op.as<AccessAttributes>().shape.empty()) {
      anchors.push_back(
          {&op, nullptr, {product(op.as<AccessAttributes>().shape), true, concern_of(op), enclosing_loop(op), order}});
    }
    for (const Value* tile : op.results()) {
      if (needs_layout(tile)) anchors.push_back({nullptr, tile, {tile->type.size(), false, 0, false, order}});
    }
  });
  inference.spread();
  for (const Op* product : collect(kernel.body, OpKind::Mma)) {
    const int warps = warps_at(kernel, *product);
    if (wants_fragments(*product)) inference.offer(product->operand(0), fragment_layout(*product));
    if (!is_on_tensor_cores(*product)) {
      inference.offer(product->result(), layout_across_rows(*product, warps));
    } else if (!atom_of(*product).can_transpose) {
      for (const int index : {0, 1})
        inference.offer(product->operand(index), turning_layout(product->operand(index), 1 - index, warps));
    }
    inference.spread();
  }
  for (const Op* window : collect(kernel.body, OpKind::Window)) {
    if (!is_shifted_window(*window)) continue;
    inference.offer(window->result(), window_layout(*window, warps_at(kernel, *window)));
    inference.spread();
  }
  for (const Op* sort : collect(kernel.body, OpKind::Sort)) {
    const SortLayouts layouts = sort_layouts(*sort, warps_at(kernel, *sort));
    for (const Value* result : sort->results()) {
      if (!has_long_runs(layouts.results, *sort)) inference.offer(result, layouts.results);
    }
    if (suits_loads(layouts.keys, *sort)) inference.offer(sort->operand(0), layouts.keys);
  }
  inference.spread();

  llvm::sort(anchors, [](const Anchor& a, const Anchor& b) { return a.priority > b.priority; });
  for (const Anchor& anchor : anchors) {
    if (!anchor.access) {
      if (inference.wanted.contains(anchor.tile)) continue;
      const int warps = warps_in(kernel, *anchor.tile->block());
      if (const Op* reduction = reduction_of(anchor.tile))
        inference.offer(anchor.tile, layout_for_reduction(*reduction, warps));
      inference.offer(anchor.tile, default_layout(anchor.tile->type, warps));
    } else if (const Value* tile =
                   anchor.access->result_count() ? anchor.access->result() : access_of(*anchor.access).data;
               !inference.wanted.contains(tile)) {
      inference.offer_all(*anchor.access, coalesced_layout(*anchor.access, warps_at(kernel, *anchor.access), facts));
    }
    inference.spread();
  }
  return std::move(inference.wanted);
}

}  // namespace tile2cu::transforms
