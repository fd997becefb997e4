// Sends what warps exchange through buffers. A reduction or a scan that crosses warps becomes steps, each of which
// stays within a warp but for reading the totals that the step before has written. A sort gets its buffers as operands.
//
// Independent reductions in a row write all their totals before any is read, so that one barrier serves them all.
// Where that is a loop's only barrier, its iterations take two sets of buffers in turn, and so need no second one.
//
//   %a = reduce %x            %a_in_warp = reduce_step %x;  write_shared %a_by_warp, %a_in_warp
//   %mean = div %a, %n   ->   %b_in_warp = reduce_step %y;  write_shared %b_by_warp, %b_in_warp
//   %b = reduce %y            %a = reduce_step %a_by_warp;  %mean = div %a, %n;  %b = reduce_step %b_by_warp
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/clone.h"
#include "ir/roles.h"
#include "ir/sorting.h"
#include "transforms/memory/buffers.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {
namespace {

/// Buffers that share a barrier cannot share memory.
constexpr int64_t kMostGroupedBytes = 4096;
/// A tile with more registers is not kept waiting for the sake of a barrier.
constexpr int64_t kMostDelayedRegisters = 4;

void add_sort_exchange(Kernel& kernel, Op& sort) {
  const auto& ordering = sort.as<Ordering>();
  const Layout& layout = ordering.layout;
  if (layout.extent(ordering.axis, Owner::Warp) == 1 && !ordering.key_bits) return;
  int64_t threads = kWarpSize;
  for (int axis = 0; axis < layout.rank(); ++axis) threads *= layout.extent(axis, Owner::Warp);
  const Value* tile = sort.operand(0);
  const std::string name = tile->storage == Storage::Shared ? buffer_of(tile).name : buffer_name(tile);
  Builder builder(&sort);
  const auto add = [&](const char* suffix, const Type& type) {
    Buffer buffer{name + suffix, type, {0, 1}};
    buffer.is_part = true;
    sort.add_operand(add_buffer(kernel, builder, buffer));
  };
  if (ordering.key_bits) {
    add("_counts", {Scalar::I32, {2 * threads / kWarpSize, std::max(1 << ordering.key_bits, kWarpSize)}});
    return add("_order", {Scalar::U16, {1, layout.extent(ordering.axis)}});
  }
  for (const Element part : key_parts(sort))
    add(sort.operands().size() == 1 ? "_keys" : "_positions",
        {part, {layout.extent(ordering.axis, Owner::Register), threads}});
}

bool crosses_warps(const Op& op) {
  if (!op.is(OpKind::Reduce) && !op.is(OpKind::Scan)) return false;
  const auto& reduction = op.as<Reduction>();
  return reduction.layout.extent(reduction.axis, Owner::Warp) > 1;
}

/// Splits one reduction or scan that crosses warps.
class StepBuilder {
 public:
  StepBuilder(Kernel& kernel, Op& whole)
      : kernel_(kernel), whole_(whole), builder_(&whole), scans_(is_scan(whole)), attributes_(whole.as<Reduction>()) {
    attributes_.shape = whole.operand(0)->shape();
  }

  /// Gives the last step.
  Op* build() {
    const Layout& layout = attributes_.layout;
    const Layout::Digits lanes{{Owner::Lane, kWarpSize, 1}};
    // The registers that are left to combine, and those that are left after a scan's runs of neighbours.
    int64_t totals = layout.registers(), runs = 0;
    Op* step = add_step(whole_.operands());
    for (const auto [index, weighted] : llvm::enumerate(reduction_order(whole_))) {
      const Digit& digit = weighted.digit;
      if (digit.owner == Owner::Register) totals /= digit.extent;
      if (digit.owner != Owner::Register && runs == 0) runs = totals;
      if (digit.owner != Owner::Warp) continue;
      Values operands(scans_ ? whole_.operands() : llvm::ArrayRef<Value*>());
      for (unsigned i = 0; i < whole_.result_count(); ++i)
        operands.push_back(publish(i, add_result(*step, i, totals, lanes_with_own_totals(whole_, index))));
      for (unsigned i = 0; scans_ && i < whole_.result_count(); ++i)
        operands.push_back(add_result(*step, i, runs, lanes));
      attributes_.resumes_at = static_cast<int>(index);
      step = add_step(operands);
    }
    for (Value* result : whole_.results())
      result->replace_uses_with(&step->add_result(result->type)->describe_as(*result));
    whole_.erase();
    return step;
  }

 private:
  Op* add_step(llvm::ArrayRef<Value*> operands) {
    Op* step = builder_.create(scans_ ? OpKind::ScanStep : OpKind::ReduceStep, operands, {}, attributes_);
    Cloner().clone(whole_.region(), step->add_region());
    return step;
  }

  /// A row for each register, and a column for each thread that holds something of its own.
  Value* add_result(Op& step, unsigned index, int64_t registers, Layout::Digits threads) {
    threads.push_back({Owner::Warp, warps_at(kernel_, whole_), 1});
    const Layout layout({{{Owner::Register, registers, 1}}, threads});
    Value* result = step.add_result({whole_.result(index)->element(), {registers, layout.extent(1)}});
    result->name = whole_.result(index)->name;
    result->storage = Storage::Registers;
    result->layout = layout;
    return result;
  }

  Value* publish(unsigned index, Value* totals) {
    Value* shared =
        add_buffer(kernel_, builder_, {buffer_name(whole_.result(index)) + "_by_warp", totals->type, {0, 1}});
    builder_.create(OpKind::WriteShared, {shared, totals}, {}, SharedTransfer{.layout = totals->layout});
    return shared;
  }

  Kernel& kernel_;
  Op& whole_;
  Builder builder_;
  const bool scans_;
  Reduction attributes_;
};

/// Last steps that have not been placed yet, and what needs their results.
class DelayedSteps {
 public:
  explicit DelayedSteps(const Kernel& kernel) : kernel_(kernel) {}

  /// Whether `op` can run before all of them.
  bool admits(const Op& op) const {
    if (is_needed_by(op) || !is_movable(op)) return false;
    // A tile that is loaded ahead of a scan takes registers beside the scan's own.
    if (holds_tiles_ && (is_access(op) || op.is(OpKind::ReadShared))) return false;
    return !is_access(op) || llvm::none_of(accesses_, [&](const Op* late) { return conflict(kernel_, *late, op); });
  }

  /// Whether `op` needs them, and costs nothing to delay with them.
  bool can_take(const Op& op) const {
    const auto is_small = [](const Value* value) {
      return !value || (value->storage != Storage::Shared && value->layout.registers() <= kMostDelayedRegisters);
    };
    return is_needed_by(op) && is_movable(op) && !crosses_warps(op) &&
           (op.is(OpKind::Check) || llvm::all_of(op.operands(), is_small));
  }

  void add(Op& op) {
    ops_.push_back(&op);
    results_.insert_range(op.results());
    if (is_access(op)) accesses_.push_back(&op);
    holds_tiles_ |= op.is(OpKind::ScanStep);
    for (const Value* operand : op.operands())
      bytes_ += operand && operand->storage == Storage::Shared ? operand->type.bytes() : 0;
  }

  /// Adds the last step of a reduction that can run ahead of them, and moves them there.
  void join(Op& step) {
    for (Op* op : ops_) op->move_before(&step);
    add(step);
  }

  bool is_open() const { return !ops_.empty() && bytes_ < kMostGroupedBytes; }

  void clear() {
    ops_.clear();
    accesses_.clear();
    results_.clear();
    bytes_ = 0;
    holds_tiles_ = false;
  }

  /// Its order with others matters only as far as operands and `conflict` say.
  static bool is_movable(const Op& op) {
    if (!is_combination(op)) {
      return is_pure(op) ||
             llvm::is_contained({OpKind::Load, OpKind::Store, OpKind::Atomic, OpKind::ReadShared, OpKind::Check},
                                op.kind);
    }
    bool computes_only = true;
    walk(op.region(), [&](Op& inner) {
      computes_only &= is_pure(inner) || llvm::is_contained({OpKind::If, OpKind::Yield, OpKind::Check}, inner.kind);
    });
    return computes_only;
  }

 private:
  bool is_needed_by(const Op& op) const {
    const auto reads = [&](const Op& user) {
      return llvm::any_of(user.operands(), [&](const Value* operand) { return results_.contains(operand); });
    };
    bool is_needed = reads(op);
    if (is_combination(op)) walk(op.region(), [&](Op& inner) { is_needed |= reads(inner); });
    return is_needed;
  }

  const Kernel& kernel_;
  std::vector<Op*> ops_, accesses_;
  llvm::DenseSet<const Value*> results_;
  int64_t bytes_ = 0;
  bool holds_tiles_ = false;
};

/// Whether the body of `loop` has a barrier for other reasons than the exchanges that stand directly in it.
bool joins_threads_anyway(const Op& loop, llvm::ArrayRef<Op*> slots) {
  bool joins = false;
  const auto fills_other_buffer = [&](const Effect& effect) {
    const auto is_its = [&](const Op* slot) { return slot->as<BufferRef>().buffer == effect.buffer; };
    return effect.buffer && effect.writes && llvm::none_of(slots, is_its);
  };
  for (const Op* op : loop.region().ops()) {
    const Effects effects = effects_of(*op);
    joins |= effects.joins == Scope::Team || llvm::any_of(effects.finished, fills_other_buffer);
  }
  return joins;
}

void alternate_buffers(Op& loop, llvm::ArrayRef<Op*> slots) {
  Value* side = add_carried(loop, Builder(&loop).integer(Scalar::I32, 0));
  side->name = "side";
  Op* yield = loop.region().yield();
  Builder at_end(yield);
  at_end.location = nullptr;
  Values yielded(yield->operands());
  // A `Loop` yields its condition last.
  yielded.insert(yielded.end() - loop.is(OpKind::Loop), at_end.math(Math::Xor, side, 1));
  yield->set_operands(yielded);
  for (Op* slot : slots) {
    slot->add_operand(side);
    slot->as<BufferRef>().buffer->stages = 2;
  }
}

void add_exchanges_in(Kernel& kernel, const Block& block) {
  DelayedSteps delayed(kernel);
  std::vector<Op*> slots;
  int groups = 0;
  for (Op* op : block.ops()) {
    if (delayed.is_open() && delayed.can_take(*op)) {
      delayed.add(*op);
    } else if (!delayed.is_open() || !delayed.admits(*op)) {
      delayed.clear();
    }
    if (op->is(OpKind::Sort)) add_sort_exchange(kernel, *op);
    if (crosses_warps(*op)) {
      groups += !delayed.is_open();
      Op& last = *StepBuilder(kernel, *op).build();
      for (const Value* totals : shared_totals_of(last)) slots.push_back(totals->op());
      if (DelayedSteps::is_movable(last)) delayed.join(last);
      continue;
    }
    for (const auto& region : op->regions()) add_exchanges_in(kernel, *region);
  }
  Op* loop = block.parent();
  const auto is_small = [](const Op* slot) { return slot->result()->type.bytes() <= kMostGroupedBytes; };
  if (loop && is_loop(*loop) && groups == 1 && llvm::all_of(slots, is_small) && !joins_threads_anyway(*loop, slots))
    alternate_buffers(*loop, slots);
}

}  // namespace

void add_exchanges(Kernel& kernel, const Plan& /*plan*/) { add_exchanges_in(kernel, kernel.body); }

}  // namespace tile2cu::transforms
