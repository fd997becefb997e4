// Gives each tile its storage and layout, and each access its vector width. Tiles made of coordinates and scalars are
// recomputed where they are used. Where an operand is in the wrong threads, a `ConvertLayout` brings it over.
//
// Afterwards every operand in registers is held by the threads that its user needs, but for those that staging moves
// to shared memory: the matrices of a product, the tile of a gather or a stable sort, and the operands of results
// marked `Shared`.
//
//   %a: f32[64x64] = load ...         %a: f32[64x64] {l2/16 w4 r8/4, r4 l16} = load ...
//   %t = permute %a              ->   %t: f32[64x64] {r4 l16, l2/16 w4 r8/4} = permute %a
//   store data=%t                     %u: f32[64x64] {l2/16 w4 r8/4, r4 l16} = convert_layout %t
//                                     store data=%u
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/builder.h"
#include "ir/clone.h"
#include "ir/roles.h"
#include "ir/sorting.h"
#include "transforms/cost/conversions.h"
#include "transforms/layout/inference.h"
#include "transforms/layout/operand_layouts.h"
#include "transforms/layout/permutations.h"
#include "transforms/layout/sort.h"
#include "transforms/layout/vectors.h"
#include "transforms/layout/windows.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

void mark_recomputed(const Kernel& kernel) {
  constexpr int kMostOperations = 24;
  llvm::DenseMap<const Value*, int> costs;
  walk(kernel.body, [&](Op& op) {
    const bool is_function = op.is(OpKind::Iota) || op.is(OpKind::Elementwise) || op.is(OpKind::Gather) || is_view(op);
    if (!is_function || op.result()->type.is_scalar() || llvm::any_of(op.operands(), needs_layout)) return;
    int cost = op.is(OpKind::Elementwise);
    for (const Value* operand : op.operands()) cost += costs.lookup(operand);
    if (cost > kMostOperations) return;
    costs[op.result()] = cost;
    op.result()->storage = Storage::Rematerialized;
  });
}

/// A tile from outside a role is held by other threads. It comes in through a `ConvertLayout`, or is recomputed.
Value* bring_in(Value* tile, const Op& role, Cloner& copies, Builder& builder) {
  if (!tile || tile->type.is_scalar() || role.region().contains(tile->block()) || copies[tile] != tile)
    return copies[tile];
  if (needs_layout(tile)) {
    copies.map(tile, &builder.create(OpKind::ConvertLayout, {tile}, {tile->type})->result()->describe_as(*tile));
  } else {
    for (Value* operand : tile->op()->operands()) bring_in(operand, role, copies, builder);
    copies.clone(*tile->op(), builder);
  }
  return copies[tile];
}

void bring_tiles_in(const Op& role) {
  Cloner copies;
  Builder builder(role.region().front());
  builder.location = nullptr;
  walk(role.region(), [&](Op& op) {
    for (unsigned i = 0; i < op.operands().size(); ++i)
      op.set_operand(i, bring_in(op.operand(i), role, copies, builder));
  });
}

class Assignment {
 public:
  Assignment(Kernel& kernel, const Plan& plan)
      : kernel_(kernel), facts_(kernel, plan), wanted_(infer_layouts(kernel, plan, facts_)) {}

  void visit(Op& op) {
    warps_ = warps_at(kernel_, op);
    if (op.is(OpKind::Patches)) return visit_patches(op);
    if (is_in_sweep(op)) return;
    if (is_access(op)) return visit_access(op);
    if (op.is(OpKind::Map)) return visit_map(op);
    if (op.is(OpKind::ConvertLayout)) return place(op.result(), wanted_.tiles.at(op.result()));
    if (op.is(OpKind::Reduce) || op.is(OpKind::Scan)) return visit_combination(op);
    if (op.is(OpKind::Sum)) return visit_sum(op);
    if (op.is(OpKind::Sort)) return visit_sort(op);
    if (op.is(OpKind::Merge)) return visit_merge(op);
    if (op.is(OpKind::Yield)) return visit_yield(op);
    if (llvm::none_of(op.results(), needs_layout)) return;
    if (op.is(OpKind::Concatenate) || (is_view(op) && !op.is(OpKind::Broadcast))) return visit_view(op);
    for (Value* result : op.results()) {
      if (needs_layout(result)) place(result, wanted_.tiles.at(result));
    }
    if (is_loop(op)) return visit_loop(op);
    if (op.is(OpKind::Mma)) return visit_product(op);
    if (permutation_work(kernel_, op, op.result()->layout)) {
      const int axis = *permuted_axis(op);
      op.set_operands(Values{op.operand(0), op.operand(1 + axis)});
      op.kind = OpKind::Permutation;
      op.attributes = Axis{axis};
    }
    for (unsigned i = op.is(OpKind::Gather); i < op.operands().size(); ++i) demand(op, i, op.result()->layout);
  }

 private:
  static void place(Value* value, const Layout& layout) {
    value->storage = Storage::Registers;
    value->layout = layout;
  }

  static Value* relayout(Builder builder, Value* value, const Type& type, const Layout& layout) {
    Value* moved = builder.create(OpKind::ConvertLayout, {value}, {type})->result();
    place(moved, layout);
    return moved;
  }

  /// All uses get the tile by way of shared memory.
  static void pass_through_shared(Value* value, const Layout& layout) {
    Value* moved = relayout(Builder::after(value->op()), nullptr, value->type, layout);
    value->replace_uses_with(moved);
    moved->op()->set_operand(0, value);
    moved->name = value->name;
  }

  void demand(Op& user, unsigned index, const Layout& whole) {
    Value* value = user.operand(index);
    if (!needs_layout(value)) return;
    const Layout layout = whole.sliced(value->shape());
    if (value->layout.same_threads(layout)) return;
    for (const Use& use : value->uses()) {
      const bool serves = use.user->is(OpKind::ConvertLayout) && use.user->result()->layout.same_threads(layout);
      if (serves && use.user->block()->contains(user.block())) return user.set_operand(index, use.user->result());
    }
    // Outside the loops that do not change the tile, but otherwise beside the statement that needs it.
    user.set_operand(index, relayout(Builder(user.ancestor_in(value->block())), value, value->type, layout));
  }

  void visit_access(Op& op) {
    const Shape& shape = op.as<AccessAttributes>().shape;
    if (shape.empty()) return;
    const Layout& layout = wanted_.operations.at(&op);
    set_transfer(op, layout, facts_);
    for (unsigned i = 0; i < op.operands().size(); ++i) demand(op, i, layout);
    if (!op.result_count()) return;
    place(op.result(), layout);
    // Of the threads that hold copies, only one makes the atomic.
    if (op.is(OpKind::Atomic) && !op.result()->uses().empty() && !layout.unused_digits(warps_).empty()) {
      pass_through_shared(op.result(), wanted_.tiles.at(op.result()));
    }
  }

  void visit_map(Op& op) {
    auto& routine = op.as<Routine>();
    if (routine.shape.empty()) return;
    routine.layout = wanted_.operations.at(&op);
    for (unsigned i = 0; i < op.operands().size(); ++i) demand(op, i, routine.layout);
    for (Value* result : op.results()) {
      place(result, routine.layout);
      // Of the threads that hold copies, only one makes a call that could be noticed.
      if (is_opaque(op) && !result->uses().empty() && !routine.layout.unused_digits(warps_).empty())
        pass_through_shared(result, routine.layout);
    }
  }

  void visit_merge(Op& op) {
    const auto& [axis, sorted, layout] = op.as<Merging>();
    demand(op, sorted, list_layout(op));
    demand(op, 1 - sorted, layout);
    for (Value* result : op.results()) place(result, list_layout(op));
  }

  void visit_combination(Op& op) {
    auto& combination = op.as<Reduction>();
    combination.layout = wanted_.operations.at(&op);
    for (unsigned i = 0; i < op.result_count(); ++i) {
      demand(op, i, combination.layout);
      place(op.result(i), combination.layout.sliced(op.result(i)->shape()));
    }
  }

  void visit_sum(Op& op) {
    const Layout& layout = op.as<Summation>().layout = wanted_.operations.at(&op);
    for (unsigned i = 0; i < op.operands().size(); ++i) demand(op, i, layout);
    place(op.result(), layout.sliced(op.result()->shape()));
  }

  void visit_sort(Op& op) {
    const SortLayouts layouts = sort_layouts(op, warps_);
    op.as<Ordering>().layout = layouts.keys;
    if (!gives_positions(op)) demand(op, 0, layouts.keys);
    for (Value* result : op.results()) {
      place(result, layouts.results);
      if (has_long_runs(layouts.results, op) && !wanted_.tiles.at(result).same_threads(layouts.results))
        pass_as_rows(result, op.as<Ordering>().axis, wanted_.tiles.at(result));
    }
  }

  /// Like `pass_through_shared`, with each thread's run as a row of the buffer, which a swizzle can spread over the
  /// banks.
  static void pass_as_rows(Value* value, int axis, const Layout& layout) {
    const int64_t run = value->layout.run_length(axis);
    Type rows = value->type;
    rows.shape[axis] /= run;
    rows.shape.insert(rows.shape.begin() + axis + 1, run);
    const auto as_rows = [&](const Layout& of) {
      return rows.size() == value->type.size() ? of.reshaped(value->shape(), rows.shape) : std::nullopt;
    };
    const auto from = as_rows(value->layout), to = as_rows(layout);
    if (!from || !to || rows.shape[axis] == 1) return pass_through_shared(value, layout);
    Builder builder = Builder::after(value->op());
    Op* cut = builder.create(OpKind::Reshape, {value}, {rows});
    place(cut->result(), *from);
    Value* joined =
        builder.create(OpKind::Reshape, {relayout(builder, cut->result(), rows, *to)}, {value->type})->result();
    place(joined, layout);
    joined->name = value->name;
    value->replace_uses_with(joined);
    cut->set_operand(0, value);
  }

  /// Each thread joins its own shares, unless all parts have to move: then one buffer takes them all.
  bool join_in_registers(Op& op) {
    const Layout& whole = wanted_.tiles.at(op.result());
    const auto layout_of = [&](const Value* part) { return layout_of_joined_part(op, *part, whole); };
    const auto stays_in_warp = [&](const Value* part) {
      return !needs_layout(part) || shuffle_work(*part, part->layout, *layout_of(part));
    };
    if (is_only_read_from_shared(op.result()) ||
        !llvm::all_of(op.operands(), [&](const Value* part) { return layout_of(part).has_value(); }) ||
        llvm::none_of(op.operands(), stays_in_warp))
      return false;
    for (unsigned i = 0; i < op.operands().size(); ++i) demand(op, i, *layout_of(op.operand(i)));
    return true;
  }

  void visit_view(Op& op) {
    std::optional<Layout> layout;
    // A transposed tile changes its layout once, if a loop takes it apart.
    if (const Value* whole = op.operand(0);
        op.is(OpKind::Window) && !is_shifted_window(op) && whole->op() && rearranges(*whole->op()) &&
        enclosing_loop(op) != enclosing_loop(*whole->op()) && wanted_.tiles.contains(whole))
      demand(op, 0, wanted_.tiles.at(whole));
    if (!op.is(OpKind::Concatenate)) {
      layout = layout_after(op, op.operand(0)->layout);
    } else if (join_in_registers(op)) {
      layout = wanted_.tiles.at(op.result());
    }
    if (layout) return place(op.result(), *layout);
    op.result()->storage = Storage::Shared;
    pass_through_shared(op.result(), wanted_.tiles.at(op.result()));
  }

  void visit_patches(Op& op) const {
    Value* patches = op.result();
    if (patches->storage != Storage::Undecided) return;
    patches->storage = Storage::Shared;
    pass_through_shared(patches, layout_of_patches(patches->shape(), warps_));
  }

  void visit_loop(Op& op) {
    for (Value* result : op.results()) {
      if (!needs_layout(result)) continue;
      const IterArg iter_arg = *carried(result);
      place(iter_arg.argument, result->layout);
      demand(op, iter_arg.initial.index, result->layout);
    }
  }

  void visit_yield(Op& op) {
    for (unsigned i = 0; i < op.operands().size(); ++i) {
      if (needs_layout(op.operand(i))) demand(op, i, op.parent()->result(i)->layout);
    }
  }

  void visit_product(Op& op) {
    demand(op, 2, op.result()->layout);
    const Value* a = op.operand(0);
    const auto layout = fragment_layout(op);
    op.as<MmaAttributes>().from_registers =
        layout && (needs_layout(a) ? a->layout.same_threads(*layout) : a->element().bytes() == 2);
  }

  const Kernel& kernel_;
  /// Of the operation that is being visited.
  int warps_ = 0;
  Assumptions facts_;
  WantedLayouts wanted_;
};

}  // namespace

void assign_layouts(Kernel& kernel, const Plan& plan) {
  mark_recomputed(kernel);
  for (const Op* role : collect(kernel.body, OpKind::Role)) bring_tiles_in(*role);
  Assignment assignment(kernel, plan);
  walk(kernel.body, [&](Op& op) { assignment.visit(op); });
}

}  // namespace tile2cu::transforms
