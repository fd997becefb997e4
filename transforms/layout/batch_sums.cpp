// Lets the iterations of an unrolled loop share what their sums need to cross threads: one barrier, and shuffles that
// serve many totals. The loop is split where the terms would leave their threads. The sums must not depend on what the
// loop carries or writes.
//
//   for unroll=0 (%i) {                       %owns: f32[17x32] = for unroll=0 (%i) {
//     %total = reduce (terms of %i)      ->     yield set_slice %owns, (sum (terms of %i)), %i
//     store %total                            }
//   }                                         %totals: f32[17x1] = reduce axis=1 %owns
//                                             for unroll=0 (%i) { store (window %totals, %i) }
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/alias.h"
#include "ir/analysis/effects.h"
#include "ir/analysis/slices.h"
#include "ir/builder.h"
#include "ir/clone.h"
#include "ir/reductions.h"
#include "transforms/layout/share_sums.h"
#include "transforms/passes.h"
#include "transforms/simplify/dce.h"

namespace tile2cu::transforms {
namespace {

constexpr int64_t kFewestBatched = 4;
/// For the sums that wait for the end of the loop.
constexpr int64_t kMostBatchRegisters = 64;

/// Reductions of which each takes what the one before it gives. The first leaves the thread.
using ReductionChain = llvm::SmallVector<Op*, 2>;

bool leaves_thread(const Op& op) {
  if (!is_combination(op)) return false;
  const auto& reduction = op.as<Reduction>();
  return reduction.layout.extent(reduction.axis) > reduction.layout.extent(reduction.axis, Owner::Register);
}

bool gains_from_batch(const Op& op, int64_t trips) {
  const auto& reduction = op.as<Reduction>();
  return llvm::any_of(reduction.layout.digits(reduction.axis), [&](const Digit& digit) {
    return digit.owner == Owner::Warp || (digit.owner == Owner::Lane && transposes_totals(op, digit, trips));
  });
}

/// With a first axis of `count` slices in registers.
Layout stacked_layout(const Layout& layout, int64_t count) {
  llvm::SmallVector<Layout::Digits, 4> axes{{{Owner::Register, count, layout.registers()}}};
  for (int axis = 0; axis < layout.rank(); ++axis) axes.push_back(layout.digits(axis));
  return Layout(axes);
}

Type stacked_type(const Type& type, int64_t count) {
  Type stack{type.element, {count}};
  stack.shape.append(type.shape);
  return stack;
}

Value* held_in(Value* tile, const Layout& layout) {
  tile->storage = Storage::Registers;
  tile->layout = layout;
  return tile;
}

class SumBatcher {
 public:
  SumBatcher(const Kernel& kernel, Op& loop, int64_t trips) : kernel_(kernel), loop_(loop), trips_(trips) {}

  /// Whether it has split the loop.
  bool run() {
    for (Op* op : loop_.region().ops()) consider(*op);
    if (chains_.empty() || would_repeat_work()) return false;
    for (ReductionChain& chain : chains_) chain.front() = &split_off_own_terms(*chain.front());
    const Op& first_loop = build_first_loop();
    for (const auto [chain, owns] : llvm::zip_equal(chains_, first_loop.results())) finish(chain, owns);
    return true;
  }

 private:
  bool can_run_early(const Value* value) const {
    const Op* op = value->op();
    if (!op) return !carried(value);
    if (op->is(OpKind::Load)) return conflicts_in(kernel_, loop_.region(), *op).empty();
    if (is_combination(*op)) return plain_step_of(*op) && !leaves_thread(*op);
    return op->regions().empty() && !has_effect(*op) && !may_trap(*op) && !op->is(OpKind::Mma) &&
           !op->is(OpKind::Sort) && !op->is(OpKind::Merge);
  }

  bool has_early_slice(llvm::ArrayRef<Value*> roots) const {
    const Slice slice(roots, &loop_.region());
    return llvm::all_of(slice.values(), [&](const Value* value) { return can_run_early(value); });
  }

  /// nvcc merges no reads of shared memory across a store to it.
  bool stores_between_reads() const {
    const auto is_shared = [&](const Op* store) { return may_be_shared(kernel_, store->operand(0)); };
    return !collect(loop_.region(), OpKind::ReadShared).empty() &&
           llvm::any_of(collect(loop_.region(), OpKind::Store), is_shared);
  }

  void consider(Op& first) {
    if (!first.is(OpKind::Reduce) || !leaves_thread(first) || !plain_step_of(first)) return;
    const auto& reduction = first.as<Reduction>();
    const bool has_own_terms = reduction.layout.extent(reduction.axis, Owner::Register) > 1;
    if ((has_own_terms && !plain_step_of(first)->is(Math::Add)) || !has_early_slice(first.operands())) return;
    ReductionChain chain{&first};
    while (chain.back()->result()->uses().size() == 1) {
      Op* next = chain.back()->result()->uses().front().user;
      if (!next->is(OpKind::Reduce) || next->block() != first.block() || !plain_step_of(*next)) break;
      chain.push_back(next);
    }
    const int64_t registers = trips_ * first.result()->layout.registers();
    if (registers_ + registers > kMostBatchRegisters ||
        (llvm::none_of(chain, [&](const Op* op) { return gains_from_batch(*op, trips_); }) && !stores_between_reads()))
      return;
    registers_ += registers;
    chains_.push_back(std::move(chain));
  }

  Values terms() const {
    Values all;
    for (const ReductionChain& chain : chains_) all.push_back(chain.front()->operand(0));
    return all;
  }

  /// Whether the second loop would need a tile of the first.
  bool would_repeat_work() const {
    const Slice slice(terms(), &loop_.region());
    const auto is_early = [&](const Use& use) {
      return (use.user->result_count() > 0 && slice.contains(use.user->result())) ||
             llvm::any_of(chains_, [&](const ReductionChain& chain) { return chain.front() == use.user; });
    };
    return llvm::any_of(slice.values(), [&](const Value* value) {
      return value->storage == Storage::Registers && !llvm::all_of(value->uses(), is_early);
    });
  }

  /// Gives the reduction that is left once each thread has summed its own terms.
  static Op& split_off_own_terms(Op& whole) {
    const auto& reduction = whole.as<Reduction>();
    if (reduction.layout.extent(reduction.axis, Owner::Register) == 1) return whole;
    const Summation summation{.axes = {reduction.axis}, .shape = whole.operand(0)->shape(), .layout = reduction.layout};
    Op* sum = Builder(&whole).create(OpKind::Sum, whole.operands(), {whole.result()->type}, summation);
    whole.result()->replace_uses_with(&sum->result()->describe_as(*whole.result()));
    whole.erase();
    return *share_sum(*sum);
  }

  /// The number of the iteration with this index.
  Value* iteration(Builder& builder, Value* index) const {
    Value* distance = builder.math(Math::Sub, {index, loop_.operand(0)});
    return builder.convert(builder.math(Math::Div, {distance, loop_.operand(2)}), Scalar::I32);
  }

  Op& build_first_loop() {
    Builder builder(&loop_);
    Op* early = builder.counted_loop(loop_.operand(0), loop_.operand(1), loop_.operand(2));
    early->attributes = loop_.attributes;
    Value* index = &early->region().argument(0)->describe_as(*loop_.region().argument(0));
    Cloner copies;
    copies.map(loop_.region().argument(0), index);

    // The emulator's checks of positions stay ahead of what reads there.
    Values roots = terms();
    std::vector<Op*> checks = collect(loop_.region(), OpKind::Check);
    llvm::erase_if(checks,
                   [&](const Op* check) { return check->parent() != &loop_ || !has_early_slice(check->operands()); });
    for (const Op* check : checks) llvm::append_range(roots, check->operands());
    const Slice slice(roots, &loop_.region());
    Builder inside(early->region(), loop_.location);
    for (Op* op : loop_.region().ops()) {
      if (llvm::is_contained(checks, op) || (op->result_count() > 0 && slice.contains(op->result())))
        copies.clone(*op, inside);
    }
    for (Op* check : checks) check->erase();

    Values nexts;
    for (const ReductionChain& chain : chains_) {
      const Op& first = *chain.front();
      const Type type = stacked_type(first.operand(0)->type, trips_);
      const Layout layout = stacked_layout(first.as<Reduction>().layout, trips_);
      Value* zero = Builder(early).zero(type);
      zero->storage = Storage::Rematerialized;
      Value* owns = held_in(add_carried(*early, zero), layout);
      inside.location = first.location;
      const Values operands{owns, copies[first.operand(0)], iteration(inside, index)};
      nexts.push_back(held_in(inside.create(OpKind::SetSlice, operands, {type})->result(), layout));
      owns->name = nexts.back()->name = held_in(early->results().back(), layout)->name = "partials";
    }
    inside.yield(nexts);
    return *early;
  }

  /// Reduces all iterations' sums between the loops, and gives the second loop its own.
  void finish(const ReductionChain& chain, Value* totals) {
    Builder builder(&loop_);
    for (const Op* op : chain) {
      Reduction reduction = op->as<Reduction>();
      ++reduction.axis;
      reduction.layout = stacked_layout(reduction.layout, trips_);
      builder.location = op->location;
      Op* all = builder.create(OpKind::Reduce, {totals}, {stacked_type(op->result()->type, trips_)}, reduction);
      Cloner().clone(op->region(), all->add_region());
      totals = held_in(all->result(), stacked_layout(op->result()->layout, trips_));
    }
    totals->name = "totals";

    Value* total = chain.back()->result();
    for (const Use& use : total->uses()) {
      if (use.user->is(OpKind::Reshape) && use.user->result()->name.empty()) use.user->result()->name = "total";
    }
    builder = Builder(chain.back());
    Values operands{totals, iteration(builder, loop_.region().argument(0))};
    operands.append(total->type.rank(), builder.integer(Scalar::I32, 0));
    Op* own =
        builder.create(OpKind::Window, operands, {stacked_type(total->type, 1)}, Steps{Shape(totals->type.rank(), 1)});
    held_in(own->result(), stacked_layout(total->layout, 1));
    total->replace_uses_with(
        &builder.create(OpKind::Reshape, own->results(), {total->type})->result()->describe_as(*total));
  }

  const Kernel& kernel_;
  Op& loop_;
  const int64_t trips_;
  llvm::SmallVector<ReductionChain, 2> chains_;
  int64_t registers_ = 0;
};

}  // namespace

void batch_sums(Kernel& kernel, const Plan& /*plan*/) {
  bool has_changed = false;
  for (Op* loop : collect(kernel.body, OpKind::For)) {
    const int64_t trips = trip_count(*loop).value_or(0);
    // What the loop reads from buffers is then the same before it.
    if (loop->as<LoopHints>().unroll == 0 && trips >= kFewestBatched &&
        collect(loop->region(), OpKind::WriteShared).empty())
      has_changed |= SumBatcher(kernel, *loop, trips).run();
  }
  if (has_changed) remove_dead_code(kernel.body);
}

}  // namespace tile2cu::transforms
