#include "transforms/cost/registers.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <numeric>

#include "ir/builder.h"
#include "ir/pairs.h"
#include "ir/sorting.h"
#include "transforms/cost/parameters.h"
#include "transforms/layout/select_mma.h"

namespace tile2cu::transforms {
namespace {

/// nvcc interleaves the steps of such a scan with the arithmetic before and after it.
bool combines_within_thread(const Op& op) {
  if (!op.is(OpKind::Scan) && !op.is(OpKind::Reduce)) return false;
  const auto& combining = op.as<Reduction>();
  return combining.layout.rank() && combining.layout.extent(combining.axis, Owner::Lane) == 1 &&
         combining.layout.extent(combining.axis, Owner::Warp) == 1;
}

bool is_arithmetic(const Op& op) {
  if (combines_within_thread(op) || (op.parent() && combines_within_thread(*op.parent()))) return true;
  return op.is(OpKind::Iota) || op.is(OpKind::Elementwise) || op.is(OpKind::ReadShared) || op.is(OpKind::Concatenate) ||
         op.is(OpKind::Shuffle) || op.is(OpKind::Pack) || op.is(OpKind::Constant) || is_view(op);
}

/// Whether its only reader takes it one element at a time.
bool is_streamed_through(const Value& value) {
  const auto users = llvm::map_range(value.uses(), [](const Use& use) { return use.user; });
  if (users.empty() || !llvm::all_equal(users) || (*users.begin())->block() != value.block()) return false;
  const Op& user = **users.begin();
  return user.is(OpKind::Elementwise) || user.is(OpKind::Reduce) || user.is(OpKind::ReduceStep) ||
         user.is(OpKind::Sum) || user.is(OpKind::Slide) || user.is(OpKind::WritePiece) ||
         user.is(OpKind::WriteShared) || is_access(user) || is_view(user);
}

/// The operands on their way from shared memory, and the partial sums.
int64_t mma_temporaries(const Op& op) {
  const Value& sum = *op.result();
  if (sum.storage != Storage::Registers) return 0;
  const auto& mma = op.as<MmaAttributes>();
  const int rows = sum.type.rank() - 2;
  const int64_t own_rows = sum.layout.extent(rows, Owner::Register),
                own_columns = sum.layout.extent(rows + 1, Owner::Register);
  const MmaAtom& atom = *mma.atom;
  const int64_t bytes = op.operand(1)->element().bytes();
  if (!atom.uses_tensor_cores()) {
    const auto steps = [&](const MatrixForm& form) {
      return form.k_major ? std::max<int64_t>(form.vector / atom.k, 1) : 1;
    };
    return (own_rows * steps(mma.forms[0]) + own_columns * steps(mma.forms[1])) * llvm::divideCeilSigned(bytes, 4);
  }
  const auto words = [&](int operand) { return atom.operand_fragments.at(operand).registers() * bytes / 4; };
  const auto count = [&](int axis, int64_t own) {
    return own / atom.accumulator_fragment.extent(axis, Owner::Register);
  };
  const int64_t left = mma.from_registers ? 0 : count(0, own_rows) * words(0);
  if (!atom.reads_descriptors()) return left + std::min<int64_t>(count(1, own_columns) * words(1), 16);
  const int64_t steps = op.operand(1)->shape()[0] / atom.k;
  return mma.partial_columns / 2 + (mma.forms[0].group_rows ? 0 : left * steps);
}

int64_t temporaries(const Op& op) {
  if (op.is(OpKind::Mma)) return mma_temporaries(op);
  // The keys of one line, of two words each.
  if (op.is(OpKind::Merge)) return 2 * list_layout(op).extent(op.as<Merging>().axis, Owner::Register);
  if (!op.is(OpKind::Sort) || !op.as<Ordering>().layout.rank() || !gives_positions(op)) return 0;
  int64_t words = 0;
  for (const Element part : key_parts(op)) words += part.bytes() / 4;
  if (op.as<Ordering>().key_bits) words = 1;
  return words * op.as<Ordering>().layout.extent(op.as<Ordering>().axis, Owner::Register);
}

/// The results of MMAs, and what arithmetic and control flow make of them without changing their size.
llvm::DenseSet<const Value*> accumulators_of(llvm::ArrayRef<Op*> mmas) {
  llvm::DenseSet<const Value*> found;
  Values work;
  const auto add = [&](Value* value) {
    if (found.insert(value).second) work.push_back(value);
  };
  for (const Op* mma : mmas) add(mma->result());
  while (!work.empty()) {
    const Value* value = work.pop_back_val();
    for (const auto [user, index] : value->uses()) {
      if (user->is(OpKind::Yield) && user->parent() && index < user->parent()->result_count()) {
        add(user->parent()->result(index));
        if (is_loop(*user->parent())) add(carried(*user->parent(), index).argument);
      } else if (user->is(OpKind::Elementwise) || user->is(OpKind::MmaWait) || is_view(*user)) {
        for (Value* result : user->results()) {
          if (result->type.bytes() == value->type.bytes() || user->is(OpKind::MmaWait)) add(result);
        }
      }
    }
  }
  return found;
}

}  // namespace

int64_t registers_of(const Value& value) {
  if (value.storage != Storage::Registers) return 0;
  // Of a line buffer and its new row, only what the next row needs stays for long.
  for (const Use& use : defined_by(&value, OpKind::Concatenate) ? value.uses() : llvm::ArrayRef<Use>()) {
    const auto next = use.user->is(OpKind::Window) ? use.user->result()->uses() : llvm::ArrayRef<Use>();
    if (next.size() == 1 && next[0].user->is(OpKind::Yield) && carried(value.op()->operand(0)))
      return registers_of(*use.user->result());
  }
  if (is_paired(&value)) return value.layout.registers();
  // A slide takes in what lies ahead as it is read.
  const bool is_ahead =
      value.uses().size() == 1 && value.uses()[0].user->is(OpKind::Slide) && value.uses()[0].index > 0;
  if (is_ahead && defined_by(&value, OpKind::ReadShared)) return 0;
  // Narrow numbers stay packed as they were loaded, but once computed on, each byte takes half a register: erosion.
  const bool is_unpacked = value.element().bytes() == 1 && value.element().is_integer() && !value.element().is_bool() &&
                           defined_by(&value, OpKind::Elementwise);
  return llvm::divideCeilSigned(value.layout.registers() * (is_unpacked ? 2 : value.element().bytes()), 4);
}

RegisterPressure::RegisterPressure(const Kernel& kernel) : RegisterPressure(kernel, registers_of) {}

RegisterPressure::RegisterPressure(const Kernel& kernel, Weight weight) {
  unsigned count = 1;
  number(kernel.body, count);
  walk(kernel.body, [&](Op& op) {
    const Span span = spans_.at(&op);
    // Of a scan, only the step that is carried on stays.
    const Op* scan = op.is(OpKind::Window) ? defined_by(op.operand(0), OpKind::Scan) : nullptr;
    if (scan && scan->block() == op.block() && combines_within_thread(*scan)) {
      holders_[op.result()] = {static_cast<unsigned>(intervals_.size())};
      intervals_.push_back({{spans_.at(scan).last, span.last}, weight(*op.result()), op.block()});
      return;
    }
    for (const Value* operand : op.operands()) use(operand, op, span.first);
    // Tensor cores read their registers until the wait.
    if (is_asynchronous_mma(op) && op.result()->uses().size() == 1 &&
        op.result()->uses()[0].user->block() == op.block())
      use(op.operand(0), op, spans_.at(op.result()->uses()[0].user).first);
    for (const auto& region : op.regions()) {
      for (const Value* argument : region->arguments()) define(*argument, span.first, weight);
    }
    for (const Value* result : op.results()) define(*result, span.last, weight);
  });
  live_.resize(count);
  for (const Interval& interval : intervals_) {
    live_[interval.span.first] += interval.registers;
    live_[interval.span.last] -= interval.registers;
    for (const auto& [gap, end] : interval.gaps) {
      if (interval.span.last > end) continue;
      live_[gap.first] -= interval.registers;
      live_[gap.last + 1] += interval.registers;
    }
  }
  std::partial_sum(live_.begin(), live_.end(), live_.begin());
}

void RegisterPressure::number(const Block& block, unsigned& next) {
  for (const Op* op : block.ops()) {
    const unsigned first = next++;
    for (const auto& region : op->regions()) number(*region, next);
    spans_[op] = {first, op->regions().empty() ? first : next++};
  }
}

void RegisterPressure::define(const Value& value, unsigned position, Weight weight) {
  const int64_t registers = weight(value);
  if (registers == 0) return;
  const Op* op = value.op();
  if (op && (is_view(*op) || (op->is(OpKind::Elementwise) && is_streamed_through(value)))) {
    // A tile that is made of less than itself, as an outer product is, is computed where it is read.
    llvm::SmallVector<unsigned, 2> sources;
    int64_t total = 0;
    for (const Value* operand : op->operands()) {
      for (const unsigned holder : holders_.lookup(operand)) {
        if (llvm::is_contained(sources, holder)) continue;
        sources.push_back(holder);
        total += intervals_[holder].registers;
      }
    }
    if (total < registers + (is_view(*op) ? 1 : 0)) {
      holders_[&value] = std::move(sources);
      return;
    }
  }
  holders_[&value] = {static_cast<unsigned>(intervals_.size())};
  intervals_.push_back({{position, position}, registers, value.block()});
}

void RegisterPressure::use(const Value* value, Op& user, unsigned position) {
  for (const unsigned holder : holders_.lookup(value)) {
    Interval& interval = intervals_[holder];
    interval.uses.push_back(position);
    unsigned last = position;
    for (const Op* inner = &user; inner->parent() && inner->block() != interval.block; inner = inner->parent()) {
      const Op& outer = *inner->parent();
      const Span span = spans_.at(&outer);
      // The next iteration needs it again.
      if (is_loop(outer)) last = span.last;
      if (!outer.is(OpKind::If) || inner->block() != &outer.region(1)) continue;
      const Span gap{std::max(interval.span.last, span.first), spans_.at(outer.region(0).yield()).first};
      if (gap.first < gap.last) interval.gaps.emplace_back(gap, span.last);
    }
    interval.span.last = std::max(interval.span.last, last);
  }
}

int64_t RegisterPressure::across(const Op& op) const {
  const unsigned position = spans_.at(&op).first;
  return std::max(live_[position - 1], live_[position]);
}

int64_t RegisterPressure::at(const Op& op) const { return is_arithmetic(op) ? 0 : across(op) + temporaries(op); }

int64_t RegisterPressure::peak(const Block& block) const {
  int64_t most = 0;
  walk(block, [&](Op& op) { most = std::max(most, at(op)); });
  return most;
}

int64_t RegisterPressure::idle_in(const Op& loop) const {
  const Span span = spans_.at(&loop);
  const auto is_inside = [&](unsigned position) { return span.first < position && position < span.last; };
  int64_t idle = 0;
  for (const Interval& interval : intervals_) {
    if (interval.span.first < span.first && interval.span.last >= span.last && llvm::none_of(interval.uses, is_inside))
      idle += interval.registers;
  }
  return idle;
}

int peak_registers(const Kernel& kernel, const Block& block) {
  return static_cast<int>(RegisterPressure(kernel).peak(block)) + kScalarRegisters;
}

namespace {

int most_accumulator_registers(const Kernel& kernel, const Block& scope, llvm::ArrayRef<const Op*> mmas, int warps,
                               bool with_partial_sums) {
  if (mmas.empty()) return kScalarRegisters;
  const auto accumulators = accumulators_of(collect(scope, OpKind::Mma));
  // In words of the whole block.
  const RegisterPressure pressure(
      kernel, [&](const Value& value) { return accumulators.contains(&value) ? value.type.bytes() / 4 : 0; });
  const int threads = warps * kWarpSize;
  int64_t most = 0;
  for (const Op* mma : mmas) {
    int64_t partial_sums = 0;
    if (with_partial_sums && needs_partial_sums(kernel, *mma)) {
      const int64_t planned = mma->as<MmaAttributes>().partial_columns / 2;
      partial_sums =
          planned ? planned : std::min<int64_t>(mma->result()->type.bytes() / 4 / threads, kNarrowestPartialSum);
    }
    most = std::max(most, pressure.across(*mma) / threads + partial_sums);
  }
  return static_cast<int>(most) + kScalarRegisters;
}

}  // namespace

int accumulator_registers(const Kernel& kernel, const Block& scope, int warps, bool with_partial_sums) {
  return most_accumulator_registers(kernel, scope, collect(scope, OpKind::Mma), warps, with_partial_sums);
}

int accumulator_registers_at(const Kernel& kernel, const Block& scope, const Op& mma, int warps) {
  return most_accumulator_registers(kernel, scope, &mma, warps, /*with_partial_sums=*/true);
}

}  // namespace tile2cu::transforms
