#include "ir/analysis/monotonicity.h"

#include <llvm/ADT/STLExtras.h>

#include <array>

#include "ir/analysis/slices.h"
#include "ir/schedule.h"

namespace tile2cu::ir {
namespace {

/// Of a sum of the two.
Trend combined(Trend a, Trend b) { return static_cast<Trend>(static_cast<unsigned>(a) | static_cast<unsigned>(b)); }

/// Of a function with the trend `outer`, applied to a value with the trend `inner`.
Trend composed(Trend outer, Trend inner) {
  if (inner == Trend::Flat || outer == Trend::Rising) return inner;
  if (outer != Trend::Falling || inner == Trend::Mixed) return Trend::Mixed;
  return inner == Trend::Rising ? Trend::Falling : Trend::Rising;
}

/// `unknown` stands for the trend of scaling by a number of unknown sign.
Trend unwrapped_monotonicity(const Op& op, unsigned index, ScalarAnalysis& facts, Trend unknown) {
  if (is_view(op)) return index == 0 ? Trend::Rising : Trend::Mixed;
  if (!op.is(OpKind::Elementwise) || !op.operand(index)->element().is_integer() ||
      !op.result()->element().is_integer() || op.result()->element().is_bool())
    return Trend::Mixed;
  const auto scaling_by = [&](const Value* factor) {
    const Range range = facts.range(factor);
    return range.low >= 0 ? Trend::Rising : range.high <= 0 ? Trend::Falling : unknown;
  };
  switch (op.as<Arithmetic>().math) {
    case Math::Convert:
    case Math::Add:
    case Math::Max:
    case Math::Min:
      return Trend::Rising;
    case Math::Negate:
      return Trend::Falling;
    case Math::Sub:
      return index == 0 ? Trend::Rising : Trend::Falling;
    case Math::Mul:
      return scaling_by(op.operand(1 - index));
    case Math::Div:
    case Math::FloorDiv:
    case Math::CeilDiv:
      return index == 0 ? scaling_by(op.operand(1)) : Trend::Mixed;
    case Math::ShiftLeft:
    case Math::ShiftRight:
      return index == 0 ? Trend::Rising : Trend::Mixed;
    case Math::Select:
      return index > 0 ? Trend::Rising : Trend::Mixed;
    default:
      return Trend::Mixed;
  }
}

class Extremes {
 public:
  Extremes(Builder& builder, ScalarAnalysis& facts) : builder_(builder), facts_(facts) {}

  Value* of(Value* tile, bool is_largest) {
    if (tile->type.is_scalar()) return tile;
    auto& known = known_.at(is_largest);
    if (const auto found = known.find(tile); found != known.end()) return found->second;
    Value* scalar = tile->op() && tile->element().is_integer() ? derive(*tile->op(), is_largest) : nullptr;
    return known[tile] = scalar;
  }

 private:
  Value* derive(const Op& op, bool is_largest) {
    if (is_view(op)) return of(op.operand(0), is_largest);
    if (op.is(OpKind::Iota)) {
      const Type& type = op.result()->type;
      if (!Range{0, type.size() - 1}.fits(type.element)) return nullptr;
      return builder_.integer(type.element, is_largest ? type.size() - 1 : 0);
    }
    if (!op.is(OpKind::Elementwise)) return nullptr;
    Values corners;
    for (const auto [index, operand] : llvm::enumerate(op.operands())) {
      const Trend trend = operand->type.is_scalar() ? Trend::Rising : monotonicity(op, index, facts_);
      corners.push_back(trend == Trend::Mixed ? nullptr : of(operand, is_largest == (trend == Trend::Rising)));
      if (!corners.back()) return nullptr;
    }
    return builder_.elementwise(op.as<Arithmetic>(), corners, op.result()->element());
  }

  Builder& builder_;
  ScalarAnalysis& facts_;
  std::array<llvm::DenseMap<const Value*, Value*>, 2> known_;
};

}  // namespace

Trend monotonicity(const Op& op, unsigned index, ScalarAnalysis& facts) {
  const Trend trend = unwrapped_monotonicity(op, index, facts, Trend::Mixed);
  if (trend == Trend::Mixed || is_view(op)) return trend;
  const bool is_long_shift =
      op.is(Math::ShiftLeft) && !(integer_of(op.operand(1)) >= 0 && integer_of(op.operand(1)) < 32);
  return !is_long_shift && facts.never_wraps(op) ? trend : Trend::Mixed;
}

Trend likely_trend(Value* value, llvm::ArrayRef<Value*> sources, ScalarAnalysis& facts) {
  llvm::DenseMap<const Value*, Trend> trends;
  for (const Value* source : sources) trends[source] = Trend::Rising;
  const Slice slice(value);
  for (const Value* part : slice.values()) {
    const Op* op = part->op();
    Trend trend = trends.lookup(part);
    for (const auto [index, input] : llvm::enumerate(inputs_of(part))) {
      if (trends.lookup(input) == Trend::Flat) continue;
      const Trend own = op && op->is(OpKind::If) && index > 0 ? Trend::Rising
                        : op                                  ? unwrapped_monotonicity(*op, index, facts, Trend::Rising)
                                                              : Trend::Mixed;
      trend = combined(trend, composed(own, trends.lookup(input)));
    }
    trends[part] = trend;
  }
  return trends.lookup(value);
}

Value* extreme_element(Value* tile, bool is_largest, Builder& builder, ScalarAnalysis& facts) {
  return Extremes(builder, facts).of(tile, is_largest);
}

}  // namespace tile2cu::ir
