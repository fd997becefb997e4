#include "transforms/cost/registers.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <numeric>

#include "ir/builder.h"
#include "ir/sorting.h"
#include "transforms/cost/parameters.h"

namespace tile2cu::transforms {
namespace {

bool is_arithmetic(const Op& op) {
  return op.is(OpKind::Elementwise) || op.is(OpKind::ReadShared) || op.is(OpKind::Concatenate) || op.is(OpKind::Pack) ||
         op.is(OpKind::Constant) || is_view(op);
}

/// Whether its only reader takes it one element at a time.
bool is_streamed_through(const Value& value) {
  if (value.uses().size() != 1 || value.uses()[0].user->block() != value.block()) return false;
  const Op& user = *value.uses()[0].user;
  return user.is(OpKind::Elementwise) || user.is(OpKind::Reduce) || user.is(OpKind::WriteShared) || is_access(user) ||
         is_view(user);
}

/// The operands on their way from shared memory, and the partial sums.
int64_t mma_temporaries(const Op& op) {
  const Value& sum = *op.result();
  if (sum.storage != Storage::Registers) return 0;
  const auto& mma = op.as<MmaAttributes>();
  const int rows = sum.type.rank() - 2;
  const int64_t own_rows = sum.layout.extent(rows, Owner::Register),
                own_columns = sum.layout.extent(rows + 1, Owner::Register);
  if (!is_on_tensor_cores(op)) {
    return (own_rows * mma.forms[0].vector + own_columns * mma.forms[1].vector) *
           llvm::divideCeilSigned(op.operand(1)->element().bytes(), 4);
  }
  const int64_t left = mma.from_registers ? 0 : 2 * own_rows;
  if (!reads_descriptors(op)) return left + std::min<int64_t>(own_columns, 16);
  const int64_t steps = op.operand(1)->shape()[0] * op.operand(1)->element().bytes() / 32;
  return mma.partial_columns / 2 + (mma.forms[0].group_rows ? 0 : left * steps);
}

int64_t temporaries(const Op& op) {
  if (op.is(OpKind::Mma)) return mma_temporaries(op);
  if (!op.is(OpKind::Sort) || !op.as<Ordering>().layout.rank() || !gives_positions(op)) return 0;
  int64_t words = 0;
  for (const Element part : key_parts(op)) words += part.bytes() / 4;
  return words * op.as<Ordering>().layout.extent(op.as<Ordering>().axis, Owner::Register);
}

}  // namespace

int64_t registers_of(const Value& value) {
  if (value.storage != Storage::Registers) return 0;
  // Narrow numbers stay packed as they were loaded, but once computed on, each byte has a register of its own.
  const bool is_unpacked = value.element().bytes() == 1 && value.element().is_integer() && !value.element().is_bool() &&
                           defined_by(&value, OpKind::Elementwise);
  return llvm::divideCeilSigned(value.layout.registers() * (is_unpacked ? 4 : value.element().bytes()), 4);
}

Liveness::Liveness(const Kernel& kernel) : Liveness(kernel, registers_of) {}

Liveness::Liveness(const Kernel& kernel, Weight weight) {
  unsigned count = 1;
  number(kernel.body, count);
  walk(kernel.body, [&](Op& op) {
    const Span span = spans_.at(&op);
    for (const Value* operand : op.operands()) use(operand, op, span.first);
    // Tensor cores read their registers until the wait.
    if (is_asynchronous_mma(op) && op.result()->uses().size() == 1 && op.result()->uses()[0].user->block() == op.block())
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
  }
  std::partial_sum(live_.begin(), live_.end(), live_.begin());
}

void Liveness::number(const Block& block, unsigned& next) {
  for (const Op* op : block.ops()) {
    const unsigned first = next++;
    for (const auto& region : op->regions()) number(*region, next);
    spans_[op] = {first, op->regions().empty() ? first : next++};
  }
}

void Liveness::define(const Value& value, unsigned position, Weight weight) {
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

void Liveness::use(const Value* value, Op& user, unsigned position) {
  for (const unsigned holder : holders_.lookup(value)) {
    Interval& interval = intervals_[holder];
    interval.uses.push_back(position);
    interval.span.last = std::max(interval.span.last, position);
    // The next iteration needs it again.
    for (const Op* outer = &user; outer && outer->block() != interval.block;) {
      outer = outer->parent();
      if (outer && is_loop(*outer)) interval.span.last = std::max(interval.span.last, spans_.at(outer).last);
    }
  }
}

int64_t Liveness::at(const Op& op) const {
  if (is_arithmetic(op)) return 0;
  const unsigned position = spans_.at(&op).first;
  return std::max(live_[position - 1], live_[position]) + temporaries(op);
}

int64_t Liveness::peak(const Block& block) const {
  int64_t most = 0;
  walk(block, [&](Op& op) { most = std::max(most, at(op)); });
  return most;
}

int64_t Liveness::idle_in(const Op& loop) const {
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
  return static_cast<int>(Liveness(kernel).peak(block)) + kScalarRegisters;
}

}  // namespace tile2cu::transforms
