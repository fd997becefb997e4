#include "ir/analysis/scalars.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/bit.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>

#include "ir/builder.h"
#include "ir/schedule.h"

namespace tile2cu::ir {
namespace {

constexpr int64_t kGridWidth = INT32_MAX, kGridHeight = 65535, kLargestCluster = 8;

Range multiplied(const Range& a, const Range& b) {
  // The product of two 64-bit values may not fit, and anything this large says nothing anyway.
  const auto times = [](Wide x, Wide y) {
    constexpr Wide kHuge = Wide{1} << 100;
    const bool negative = (x < 0) != (y < 0);
    const Wide size_x = x < 0 ? -x : x, size_y = y < 0 ? -y : y;
    return size_x != 0 && size_y > kHuge / size_x ? (negative ? -kHuge : kHuge) : x * y;
  };
  const auto [low, high] =
      std::minmax({times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return {low, high};
}

bool overflow_is_undefined(const Op& op) {
  const Element type = op.result()->element();
  return type.is_signed_integer() && type.bits() >= 32 &&
         (op.is(Math::Add) || op.is(Math::Sub) || op.is(Math::Mul) || op.is(Math::Negate));
}

/// The values of which `value` is always one.
Values choices_of(const Value* value) {
  const Op* op = value->op();
  if (op && (op->is(OpKind::Pick) || op->is(Math::Select))) return Values(op->operands().drop_front());
  if (op && op->is(OpKind::If))
    return {op->region(0).yield()->operand(value->index()), op->region(1).yield()->operand(value->index())};
  return {};
}

/// The front end asks about loops that it has not finished.
std::optional<IterArg> carried_by_whole_loop(const Value* value) {
  const Op* loop = value->op() ? value->op() : value->block()->parent();
  if (!loop || !is_loop(*loop) || loop->region().empty()) return std::nullopt;
  const Op& last = *loop->region().yield();
  return last.is(OpKind::Yield) && last.operands().size() >= loop->result_count() ? carried(value) : std::nullopt;
}

}  // namespace

Range Range::of(Element type) {
  const Wide count = Wide{1} << type.bits();
  return type.is_signed_integer() ? Range{-count / 2, count / 2 - 1} : Range{0, count - 1};
}

Range Range::narrowed(const Promise& promise) const {
  return {promise.lowest ? std::max<Wide>(low, *promise.lowest) : low,
          promise.highest ? std::min<Wide>(high, *promise.highest) : high};
}

Op* loop_of_index(const Value* value) {
  Op* parent = value->op() ? nullptr : value->block()->parent();
  return parent && parent->is(OpKind::For) && value->index() == 0 ? parent : nullptr;
}

Value* increment_of(const Value* carried_value) {
  const auto iter_arg = carried_by_whole_loop(carried_value);
  const Op* next = iter_arg ? iter_arg->next_value()->op() : nullptr;
  if (!next || !(next->is(Math::Add) || next->is(Math::Offset))) return nullptr;
  if (next->operand(0) == iter_arg->argument) return next->operand(1);
  return next->operand(1) == iter_arg->argument && next->is(Math::Add) ? next->operand(0) : nullptr;
}

std::optional<Recurrence> recurrence_of(const Value* value) {
  if (const Op* loop = loop_of_index(value)) return Recurrence{{loop->operand(0)}, {loop->operand(2)}};
  Recurrence recurrence;
  llvm::SmallDenseSet<const Value*, 8> seen{value};
  llvm::SmallVector<const Block*, 2> loops;
  Values work;
  const auto expand = [&](const Value* part) {
    Values choices = choices_of(part);
    const Op* sum = part->op();
    if (const auto iter_arg = carried_by_whole_loop(part)) {
      choices = {iter_arg->initial_value(), iter_arg->next_value()};
      loops.push_back(iter_arg->argument->block());
    } else if (sum && (sum->is(Math::Add) || sum->is(Math::Sub) || sum->is(Math::Offset)) &&
               llvm::any_of(loops, [&](const Block* body) { return body->contains(sum->block()); })) {
      const unsigned side =
          sum->is(Math::Add) && !carried_by_whole_loop(sum->operand(0)) && carried_by_whole_loop(sum->operand(1));
      choices = {sum->operand(side)};
      recurrence.subtracts |= sum->is(Math::Sub);
      recurrence.increments.push_back(sum->operand(1 - side));
    }
    llvm::copy_if(choices, std::back_inserter(work), [&](const Value* choice) { return seen.insert(choice).second; });
    return !choices.empty();
  };
  if (!expand(value)) return std::nullopt;
  while (!work.empty()) {
    Value* part = work.pop_back_val();
    if (part->promise.divisor > 1 || !expand(part)) recurrence.starts.push_back(part);
  }
  return recurrence;
}

int64_t step_size(Element type) { return type.is_pointer() ? type.pointee().bytes() : 1; }

void ScalarAnalysis::forget() {
  ranges_.clear();
  congruences_.clear();
}

Range ScalarAnalysis::range(const Value* value) {
  if (!value) return {0, 0};
  // The entry that says nothing ends cycles through loops.
  const auto [known, is_new] = ranges_.try_emplace(value, Range::of(value->element()));
  if (!is_new || !value->element().is_integer()) return known->second;
  const Range derived = derive_range(value).narrowed(value->promise);
  return ranges_[value] = derived;
}

Range ScalarAnalysis::derive_range(const Value* value) {
  const Element type = value->element();
  const Range any = Range::of(type);
  if (const Op* loop = loop_of_index(value)) {
    if (const auto& hints = loop->as<LoopHints>(); hints.wraps_in || hints.may_descend) return any;
    const Wide first = range(loop->operand(0)).low;
    Wide last = range(loop->operand(1)).high - 1;
    if (const auto [modulus, remainder] = congruence(value); modulus > 1 && last > remainder)
      last -= (last - remainder) % modulus;
    return {first, std::max(first, last)};
  }
  if (carried_by_whole_loop(value)) {
    const Recurrence recurrence = *recurrence_of(value);
    Range all{any.high, any.low};
    for (const Value* start : recurrence.starts) all = all.hull(range(start));
    if (recurrence.increments.empty()) return all;
    const bool only_grows =
        type.is_signed_integer() && type.bits() >= 32 && !recurrence.subtracts &&
        llvm::all_of(recurrence.increments, [&](const Value* step) { return range(step).low >= 0; });
    return only_grows ? Range{all.low, any.high} : any;
  }
  const Op* op = value->op();
  if (!op) return any;
  switch (op->kind) {
    case OpKind::Constant: {
      const int64_t bits = op->as<Constant>().integer;
      const Wide number = type == Scalar::U64 ? Wide{static_cast<uint64_t>(bits)} : Wide{bits};
      return {number, number};
    }
    case OpKind::Iota:
      return {0, value->type.size() - 1};
    case OpKind::BlockId:
      return {0, (op->as<Axis>().axis == 0 ? kGridWidth : kGridHeight) - 1};
    case OpKind::BlockCount:
      return {1, op->as<Axis>().axis == 0 ? kGridWidth : kGridHeight};
    case OpKind::ClusterRank:
      return {0, kLargestCluster - 1};
    case OpKind::PersistentBlockId:
    case OpKind::PersistentBlockCount:
    case OpKind::GridSize:
      return {0, kGridWidth};
    case OpKind::Assume:
      return range(op->operand(0)).narrowed(op->as<Promise>());
    case OpKind::If:
    case OpKind::Pick: {
      Range all{any.high, any.low};
      for (const Value* choice : choices_of(value)) all = all.hull(range(choice));
      return all;
    }
    case OpKind::Elementwise: {
      const Range exact = unwrapped_range(*op);
      if (exact.within(any)) return exact;
      if (!overflow_is_undefined(*op)) return any;
      return {std::clamp(exact.low, any.low, any.high), std::clamp(exact.high, any.low, any.high)};
    }
    default:
      return is_view(*op) ? range(op->operand(0)) : any;
  }
}

Range ScalarAnalysis::unwrapped_range(const Op& op) {
  return ir::unwrapped_range(op, [&](const Value* operand) { return range(operand); });
}

Range unwrapped_range(const Op& op, llvm::function_ref<Range(const Value*)> range) {
  const Range any = Range::of(op.result()->element());
  if (!op.operands().back()->element().is_integer()) return any;
  const Range a = range(op.operand(0)), b = range(op.operands().back());
  const bool natural = a.low >= 0 && b.low >= 0;
  const bool known_shift = b.low == b.high && b.low >= 0 && b.low < 63;
  switch (op.as<Arithmetic>().math) {
    case Math::Convert:
      return op.result()->element().is_bool() ? any : a;
    case Math::Add:
      return {a.low + b.low, a.high + b.high};
    case Math::Sub:
      return {a.low - b.high, a.high - b.low};
    case Math::Negate:
      return {-a.high, -a.low};
    case Math::Abs:
      return a.low == any.low && any.low < 0 ? any : Range{0, std::max(-a.low, a.high)};
    case Math::Mul: {
      const Range product = multiplied(a, b);
      return op.operand(0) == op.operand(1) ? Range{std::max<Wide>(product.low, 0), product.high} : product;
    }
    case Math::Max:
      return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Math::Min:
      return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Math::Select:
      return range(op.operand(1)).hull(b);
    case Math::Div:
    case Math::FloorDiv:
    case Math::CeilDiv: {
      if (b.low < 0) return any;
      const Wide least = std::max<Wide>(b.low, 1);
      return {a.low < 0 ? a.low / least - op.is(Math::FloorDiv) : 0,
              a.high > 0 ? (a.high + (op.is(Math::CeilDiv) ? least - 1 : 0)) / least : 0};
    }
    case Math::Remainder: {
      const Wide largest = std::max<Wide>({-b.low, b.high, 1}) - 1;
      return {a.low < 0 ? std::max(a.low, -largest) : 0, a.high > 0 ? std::min(a.high, largest) : 0};
    }
    case Math::And:
      if (natural) return {0, std::min(a.high, b.high)};
      return a.low >= 0 ? Range{0, a.high} : b.low >= 0 ? Range{0, b.high} : any;
    case Math::Or:
    case Math::Xor: {
      const Wide all_ones = llvm::maskTrailingOnes<uint64_t>(llvm::bit_width(static_cast<uint64_t>(a.high | b.high)));
      return natural ? Range{0, std::min(a.high + b.high, all_ones)} : any;
    }
    case Math::Not:
      return {any.low + any.high - a.high, any.low + any.high - a.low};
    case Math::ByteOf:
      return {0, UINT8_MAX};
    case Math::ShiftLeft:
      return known_shift ? multiplied(a, {Wide{1} << b.low, Wide{1} << b.low}) : any;
    case Math::ShiftRight:
      return known_shift ? Range{a.low >> b.low, a.high >> b.low} : any;
    default:
      return any;
  }
}

bool ScalarAnalysis::never_wraps(const Op& op) {
  const Element type = op.result()->element();
  if (overflow_is_undefined(op) || unwrapped_range(op).fits(type)) return true;
  // `start + iota` cannot carry if `start` is a multiple of the tile's length.
  for (unsigned side = 0; op.is(Math::Add) && side < 2; ++side) {
    const int64_t room = std::min(divisor(op.operand(side)), int64_t{1} << std::min(type.bits() - 1, 62));
    if (range(op.operand(1 - side)).within({0, room - 1})) return true;
  }
  return false;
}

}  // namespace tile2cu::ir
