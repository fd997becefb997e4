#include "ir/analysis/scalars.h"

#include <algorithm>

#include "ir/builder.h"
#include "ir/schedule.h"

namespace tile2cu::ir {
namespace {

constexpr int64_t kGridWidth = INT32_MAX, kGridHeight = 65535, kLargestCluster = 8;

Range hull(const Range& a, const Range& b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Range narrowed(Range range, const Promise& promise) {
  if (promise.lowest) range.low = std::max<Wide>(range.low, *promise.lowest);
  if (promise.highest) range.high = std::min<Wide>(range.high, *promise.highest);
  return range;
}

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

int64_t power_of_two_in(int64_t number) {
  const auto bits = static_cast<uint64_t>(number | ScalarAnalysis::kLargestDivisor);
  return static_cast<int64_t>(bits & -bits);
}

bool is_loop_index(const Value* value) {
  const Op* parent = value->op() ? nullptr : value->block()->parent();
  return parent && parent->is(OpKind::For) && value->index() == 0;
}

}  // namespace

Range Range::of(Element type) {
  const Wide count = Wide{1} << type.bits();
  return type.is_signed_integer() ? Range{-count / 2, count / 2 - 1} : Range{0, count - 1};
}

Value* increment_of(const Value* carried_value) {
  const auto iter_arg = carried(carried_value);
  const Op* next = iter_arg ? iter_arg->next_value()->op() : nullptr;
  if (!next || !(next->is(Math::Add) || next->is(Math::Offset))) return nullptr;
  if (next->operand(0) == iter_arg->argument) return next->operand(1);
  return next->operand(1) == iter_arg->argument && next->is(Math::Add) ? next->operand(0) : nullptr;
}

int64_t step_size(Element type) { return type.is_pointer() ? type.pointee().bytes() : 1; }

void ScalarAnalysis::forget() {
  ranges_.clear();
  divisors_.clear();
}

Range ScalarAnalysis::range(const Value* value) {
  if (!value) return {0, 0};
  // The entry that says nothing ends cycles through loops.
  const auto [known, is_new] = ranges_.try_emplace(value, Range::of(value->element()));
  if (!is_new || !value->element().is_integer()) return known->second;
  const Range derived = narrowed(derive_range(value), value->promise);
  return ranges_[value] = derived;
}

Range ScalarAnalysis::derive_range(const Value* value) {
  const Element type = value->element();
  const Range any = Range::of(type);
  if (is_loop_index(value)) {
    const Op& loop = *value->block()->parent();
    const Wide first = range(loop.operand(0)).low;
    return {first, std::max(first, range(loop.operand(1)).high - 1)};
  }
  if (const Value* increment = increment_of(value)) {
    const bool only_grows = type.is_signed_integer() && type.bits() >= 32 && range(increment).low >= 0;
    return only_grows ? Range{range(carried(value)->initial_value()).low, any.high} : any;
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
      return narrowed(range(op->operand(0)), op->as<Promise>());
    case OpKind::If:
      return hull(range(op->region(0).yield()->operand(value->index())),
                  range(op->region(1).yield()->operand(value->index())));
    case OpKind::Elementwise: {
      const Range exact = unwrapped_range(*op);
      if (exact.within(any)) return exact;
      const bool cannot_wrap = type.is_signed_integer() && type.bits() >= 32 &&
                               (op->is(Math::Add) || op->is(Math::Sub) || op->is(Math::Mul));
      return cannot_wrap ? Range{std::clamp(exact.low, any.low, any.high), std::clamp(exact.high, any.low, any.high)}
                         : any;
    }
    default:
      return is_view(*op) ? range(op->operand(0)) : any;
  }
}

Range ScalarAnalysis::unwrapped_range(const Op& op) {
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
    case Math::Mul:
      return multiplied(a, b);
    case Math::Max:
      return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Math::Min:
      return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Math::Select:
      return hull(range(op.operand(1)), b);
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
      return natural ? Range{0, std::min(a.high, b.high)} : b.low >= 0 ? Range{0, b.high} : any;
    case Math::ShiftLeft:
      return known_shift ? multiplied(a, {Wide{1} << b.low, Wide{1} << b.low}) : any;
    case Math::ShiftRight:
      return known_shift ? Range{a.low >> b.low, a.high >> b.low} : any;
    default:
      return any;
  }
}

int64_t ScalarAnalysis::divisor(const Value* value) {
  if (!value) return kLargestDivisor;
  const auto [known, is_new] = divisors_.try_emplace(value, step_size(value->element()));
  if (!is_new || value->element().is_floating()) return known->second;
  const int64_t derived =
      std::max({derive_divisor(value), power_of_two_in(value->promise.divisor), step_size(value->element())});
  return divisors_[value] = std::min(derived, kLargestDivisor);
}

int64_t ScalarAnalysis::derive_divisor(const Value* value) {
  if (is_loop_index(value)) {
    const Op& loop = *value->block()->parent();
    return std::min(divisor(loop.operand(0)), divisor(loop.operand(2)));
  }
  if (const Value* increment = increment_of(value)) {
    return std::min(divisor(carried(value)->initial_value()), divisor(increment) * step_size(value->element()));
  }
  const Op* op = value->op();
  if (!op) return 1;
  switch (op->kind) {
    case OpKind::Constant:
      return power_of_two_in(op->as<Constant>().integer);
    case OpKind::SharedArray:
      return Buffer().alignment();
    case OpKind::Assume:
      return std::max(divisor(op->operand(0)), power_of_two_in(op->as<Promise>().divisor));
    case OpKind::If:
      return std::min(divisor(op->region(0).yield()->operand(value->index())),
                      divisor(op->region(1).yield()->operand(value->index())));
    case OpKind::Elementwise:
      return elementwise_divisor(*op);
    default:
      return is_view(*op) ? divisor(op->operand(0)) : 1;
  }
}

int64_t ScalarAnalysis::elementwise_divisor(const Op& op) {
  if (op.result()->element().is_bool() || op.operands().back()->element().is_floating()) return 1;
  const int64_t a = divisor(op.operand(0)), b = divisor(op.operands().back());
  const auto number = integer_of(op.operands().back());
  switch (op.as<Arithmetic>().math) {
    case Math::Convert:
    case Math::Bitcast:
    case Math::Negate:
    case Math::Peer:
      return a;
    case Math::Add:
    case Math::Sub:
    case Math::Max:
    case Math::Min:
    case Math::Remainder:
      return std::min(a, b);
    case Math::Offset:
      return std::min(a, b * step_size(op.result()->element()));
    case Math::Select:
      return std::min(divisor(op.operand(1)), b);
    case Math::Mul:
      return a * b;
    case Math::And:
      return std::max(a, b);
    case Math::ShiftLeft:
      return number >= 0 && number <= 30 ? a << *number : a;
    case Math::Div:
      return number == b ? std::max<int64_t>(a / b, 1) : 1;
    default:
      return 1;
  }
}

}  // namespace tile2cu::ir
