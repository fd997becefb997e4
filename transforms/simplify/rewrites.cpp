// The table is at the end. What needs no analysis, such as `x + 0`, is folded by the builder.
#include "transforms/simplify/rewrites.h"

#include <llvm/ADT/STLExtras.h>

#include <array>
#include <cmath>

#include "ir/builder.h"
#include "transforms/passes.h"
#include "transforms/simplify/cse.h"

namespace tile2cu::transforms {
namespace {

/// Keeps sums and products of two constants within 64 bits.
std::optional<int64_t> small_integer_of(const Value* value) {
  const auto number = integer_of(value);
  return number >= INT32_MIN && number <= INT32_MAX ? number : std::nullopt;
}

/// An `Elementwise` that a rule is tried on. The value that the rule gives is stretched to its shape.
struct Match {
  const Op& op;
  Builder& builder;
  ScalarAnalysis& facts;

  Value* a() const { return op.operand(0); }
  Value* b() const { return op.operands().back(); }
  Element type() const { return op.result()->element(); }
};

/// `other + constant` or `other * constant`.
struct WithConstant {
  Value* other;
  int64_t constant;
};

std::optional<WithConstant> with_constant(const Op* op, Math math) {
  const bool subtracts = op && math == Math::Add && op->is(Math::Sub);
  if (!op || (!op->is(math) && !subtracts)) return std::nullopt;
  if (const auto number = small_integer_of(op->operand(1)))
    return WithConstant{op->operand(0), subtracts ? -*number : *number};
  const auto number = subtracts ? std::nullopt : small_integer_of(op->operand(0));
  return number ? std::optional(WithConstant{op->operand(1), *number}) : std::nullopt;
}

/// Whether a constant operand has a name, which reads better than a folded number.
bool has_named_constant(const Op& op) {
  return llvm::any_of(op.operands(), [](const Value* value) { return constant_of(value) && !value->name.empty(); });
}

Value* add_constants(const Match& m) {
  const auto outer = with_constant(&m.op, Math::Add);
  const auto inner = outer ? with_constant(outer->other->op(), Math::Add) : std::nullopt;
  if (!inner || m.type().bits() < 32) return nullptr;
  const int64_t sum = inner->constant + outer->constant;
  const bool hides_names =
      !outer->other->name.empty() || has_named_constant(m.op) || has_named_constant(*outer->other->op());
  if ((hides_names && sum != 0) || std::abs(sum) > INT32_MAX) return nullptr;
  return m.builder.math(sum < 0 ? Math::Sub : Math::Add, inner->other, std::abs(sum));
}

Value* cancel_term(const Match& m) {
  const Op* sum = defined_by(m.a(), Math::Add);
  if (!sum || !llvm::is_contained(sum->operands(), m.b())) return nullptr;
  return sum->operand(sum->operand(0) == m.b() ? 1 : 0);
}

Value* spelled_remainder(const Match& m) {
  const auto multiple = with_constant(m.b()->op(), Math::Mul);
  const Op* quotient = multiple ? defined_by(multiple->other, Math::Div) : nullptr;
  if (!quotient || quotient->operand(0) != m.a() || integer_of(quotient->operand(1)) != multiple->constant)
    return nullptr;
  return m.builder.math(Math::Remainder, quotient->operands());
}

Value* cancel_factor(const Match& m) {
  const int64_t number = small_integer_of(m.b()).value_or(0);
  const int64_t divisor = !m.op.is(Math::ShiftRight) ? number : number > 0 && number < 31 ? int64_t{1} << number : 0;
  const Op* widening = defined_by(m.a(), Math::Convert);
  const bool is_exact =
      widening && m.a()->name.empty() && widening->operand(0)->element().is_integer() && m.facts.never_wraps(*widening);
  const Op* product = (is_exact ? widening->operand(0) : m.a())->op();
  const auto scaled = with_constant(product, Math::Mul);
  if (divisor <= 1 || !scaled || scaled->constant <= 0 || scaled->constant % divisor != 0 ||
      !m.facts.never_wraps(*product))
    return nullptr;
  return m.builder.math(Math::Mul, m.builder.convert(scaled->other, m.type()), scaled->constant / divisor);
}

Value* known_quotient(const Match& m) {
  const Range x = m.facts.range(m.a()), y = m.facts.range(m.b());
  if (y.low <= 0) return nullptr;
  if (x.low >= 0 && x.high < y.low && !m.op.is(Math::CeilDiv)) return m.builder.integer(m.type(), 0);
  const auto divisor = small_integer_of(m.b());
  const bool truncation_serves =
      (x.low >= 0 && m.op.is(Math::FloorDiv)) || (divisor > 0 && m.facts.residue(m.a(), *divisor) == 0);
  return truncation_serves && !m.op.is(Math::Div) ? m.builder.math(Math::Div, m.op.operands()) : nullptr;
}

Value* known_remainder(const Match& m) {
  const Range x = m.facts.range(m.a());
  int64_t modulus = small_integer_of(m.b()).value_or(0);
  if (m.op.is(Math::And)) modulus = modulus > 0 && llvm::isMask_64(modulus) ? modulus + 1 : 0;
  if (x.low >= 0 && x.high < (m.op.is(Math::And) ? modulus : m.facts.range(m.b()).low)) return m.a();
  const auto residue = modulus > 0 ? m.facts.residue(m.a(), modulus) : std::nullopt;
  const bool is_known = residue && (residue == 0 || x.low >= 0 || m.op.is(Math::And));
  return is_known ? m.builder.integer(m.type(), *residue) : nullptr;
}

Value* idle_clamp(const Match& m) {
  const Range x = m.facts.range(m.a()), y = m.facts.range(m.b());
  if (m.op.is(Math::Abs)) return x.low >= 0 ? m.a() : nullptr;
  if (x.high > y.low && y.high > x.low) return nullptr;
  return (x.high <= y.low) == m.op.is(Math::Min) ? m.a() : m.b();
}

Value* known_comparison(const Match& m) {
  const Op& op = m.op;
  const Range x = m.facts.range(m.a()), y = m.facts.range(m.b());
  const bool below = op.is(Math::Less) || op.is(Math::LessEqual),
             above = op.is(Math::Greater) || op.is(Math::GreaterEqual);
  std::optional<bool> truth;
  if (x.high < y.low) truth = below || op.is(Math::NotEqual);
  if (x.low > y.high) truth = above || op.is(Math::NotEqual);
  if (x.high <= y.low && (op.is(Math::LessEqual) || op.is(Math::Greater))) truth = below;
  if (x.low >= y.high && (op.is(Math::GreaterEqual) || op.is(Math::Less))) truth = above;
  return truth ? m.builder.boolean(*truth) : nullptr;
}

Value* convert_once(const Match& m) {
  const Op* inner = defined_by(m.a(), Math::Convert);
  const bool is_exact =
      inner && inner->operand(0)->element().is_integer() && !m.a()->element().is_bool() && m.facts.never_wraps(*inner);
  return is_exact && m.a()->name.empty() ? m.builder.convert(inner->operand(0), m.type()) : nullptr;
}

/// A chain of selects is how an array of scalars is indexed.
Value* pick_by_position(const Match& m) {
  const Op* first_test = m.op.result()->type.is_scalar() ? defined_by(m.a(), Math::Equal) : nullptr;
  Value* position = first_test ? first_test->operand(0) : nullptr;
  if (!position || !position->element().is_integer() || m.type().is_pointer()) return nullptr;
  // The tests for positions that cannot occur have been folded already.
  const Range range = m.facts.range(position);
  const auto first = static_cast<int64_t>(std::clamp<Wide>(range.low, 0, INT32_MAX));
  Values choices;
  Value* rest = m.op.result();
  while (const Op* choice = defined_by(rest, Math::Select)) {
    const Op* test = defined_by(choice->operand(0), Math::Equal);
    if (!test || test->operand(0) != position || integer_of(test->operand(1)) != first + std::ssize(choices)) break;
    choices.push_back(choice->operand(1));
    rest = choice->operand(2);
  }
  if (!range.within({first, first + std::ssize(choices) - 1})) choices.push_back(rest);
  if (choices.size() < 3) return nullptr;
  choices.insert(choices.begin(), m.builder.math(Math::Sub, position, first));
  return m.builder.create(OpKind::Pick, choices, {rest->type})->result();
}

/// Whether nvcc could fuse a product in place of `value` into a sum.
bool may_reach_sum(const Value* value) {
  return llvm::any_of(value->uses(), [](const Use& use) {
    const Op& user = *use.user;
    if (!user.is(OpKind::Elementwise)) return !is_access(user) && !user.is(OpKind::Mma);
    return user.is(Math::Add) || user.is(Math::Sub) || user.is(Math::Select) || user.is(Math::Negate);
  });
}

/// Both round the same real number. A fused product would not round it, which shows among subnormals.
Value* multiply_by_reciprocal(const Match& m) {
  Arithmetic arithmetic = m.op.as<Arithmetic>();
  const auto divisor = constant_of(m.b());
  const int widest = m.type() == Scalar::F16 ? 14 : m.type() == Scalar::F64 ? 1022 : 126;
  int exponent = 0;
  if (!divisor || std::abs(std::frexp(divisor->real, &exponent)) != 0.5 || std::abs(exponent - 1) > widest ||
      m.type().bytes() == 1 || m.type() == Scalar::TF32 || arithmetic.rounding > Rounding::Up)
    return nullptr;
  arithmetic.math = Math::Mul;
  if (arithmetic.rounding == Rounding::Nearest && may_reach_sum(m.op.result())) arithmetic.rounding = Rounding::Unfused;
  return m.builder.math(arithmetic, {m.a(), m.builder.real(m.type(), 1 / divisor->real)});
}

/// The operands of the minimum, if `value` is `max(min(x, n), 0)` or the same in another order or a wider type.
std::optional<std::pair<Value*, Value*>> clamped_to_natural(Value* value, ScalarAnalysis& facts) {
  const auto keeps_value = [&](const Op* cast) {
    return cast && cast->operand(0)->element().is_integer() &&
           facts.range(cast->operand(0)).fits(cast->result()->element());
  };
  while (keeps_value(defined_by(value, Math::Convert))) value = value->op()->operand(0);
  const Op* outer = value->element().is_signed_integer() ? value->op() : nullptr;
  for (unsigned side = 0; outer && (outer->is(Math::Min) || outer->is(Math::Max)) && side < 2; ++side) {
    const Op* inner = defined_by(outer->operand(side), outer->is(Math::Min) ? Math::Max : Math::Min);
    Value* bound = outer->operand(1 - side);
    if (inner && outer->is(Math::Max) && is_zero(bound)) return std::pair(inner->operand(0), inner->operand(1));
    if (inner && outer->is(Math::Min) && facts.range(bound).low >= 0 && llvm::any_of(inner->operands(), is_zero))
      return std::pair(inner->operand(is_zero(inner->operand(0)) ? 1 : 0), bound);
  }
  return std::nullopt;
}

/// ptxas 13.0 fuses such a clamp and such a test into one instruction, and gets the test wrong.
Value* test_before_clamp(const Match& m) {
  for (unsigned side = 0; side < 2; ++side) {
    auto clamp = clamped_to_natural(m.op.operand(side), m.facts);
    const auto is_compared = [&](Value* value) {
      Value* other = m.op.operand(1 - side);
      return without_broadcast(value) == without_broadcast(other) ||
             (integer_of(value) && integer_of(value) == integer_of(other));
    };
    if (clamp && is_compared(clamp->second)) std::swap(clamp->first, clamp->second);
    if (!clamp || !is_compared(clamp->first)) continue;
    const auto [own, other] = *clamp;
    Builder& builder = m.builder;
    Value* is_least =
        builder.math(Math::And, {builder.math(Math::Greater, own, 0), builder.math(Math::LessEqual, {own, other})});
    Value* equal = builder.math(Math::Or, {builder.math(Math::Equal, own, 0), is_least});
    return m.op.is(Math::Equal) ? equal : builder.math(Math::Not, {equal});
  }
  return nullptr;
}

/// The promise that gives `value`, if it only bounds a tile of 8- or 16-bit integers, widened or not.
const Op* promise_of_pixels(const Value* value) {
  const Op* promise = defined_by(value, OpKind::Assume);
  if (!promise || value->type.is_scalar() || promise->as<Promise>().divisor > 1) return nullptr;
  while (defined_by(value, OpKind::Assume)) value = value->op()->operand(0);
  const Op* widening = defined_by(value, Math::Convert);
  const Element type = (widening ? widening->operand(0) : value)->element();
  return type.is_integer() && type.bytes() <= 2 ? promise : nullptr;
}

/// Promises move past conversions and windows, so that a halo stays as it was loaded.
Value* widen_before_promise(const Match& match) {
  const Op* promise = promise_of_pixels(match.a());
  if (!promise || match.type().bytes() <= match.a()->element().bytes() ||
      (match.type().is_integer() && !Range::of(match.a()->element()).fits(match.type())))
    return nullptr;
  Value* wide = match.builder.elementwise(match.op.as<Arithmetic>(), promise->operands(), match.type());
  return match.type().is_integer() ? match.builder.assume(wide, promise->as<Promise>()) : wide;
}

Value* window_before_promise(const Op& window, Builder& builder) {
  const Op* promise = promise_of_pixels(window.operand(0));
  if (!promise) return nullptr;
  Value* part = builder.window(promise->operand(0), window.result()->shape(), window.operands().drop_front(),
                               window.as<Steps>().steps);
  return builder.assume(part, promise->as<Promise>());
}

enum class Operands : uint8_t { Integers, Floats, Any };

struct Rule {
  llvm::SmallVector<Math, 6> operations;
  /// Of the first operand.
  Operands operands;
  Value* (*apply)(const Match&);

  bool matches(const Op& op) const {
    const Element type = op.operand(0)->element();
    return llvm::is_contained(operations, op.as<Arithmetic>().math) &&
           (operands == Operands::Any || (operands == Operands::Floats ? type.is_floating() : type.is_integer()));
  }
};

llvm::ArrayRef<Rule> rules() {
  using enum Math;
  using enum Operands;
  static const auto kRules = std::to_array<Rule>({
      {{Add, Sub}, Integers, add_constants},                            // x - 1 + 5       x + 4
      {{Sub}, Integers, cancel_term},                                   // x + y - x       y
      {{Sub}, Integers, spelled_remainder},                             // x - x / 8 * 8   x % 8
      {{Div, FloorDiv, CeilDiv, ShiftRight}, Integers, cancel_factor},  // x * 64 / 16     x * 4
      {{Div, FloorDiv, CeilDiv}, Integers, known_quotient},             // x % 8 / 8       0
      {{Remainder, And}, Integers, known_remainder},                    // x * 6 % 3       0
      {{Min, Max, Abs}, Integers, idle_clamp},                          // max(x & 7, 0)   x & 7
      {{Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual}, Integers, known_comparison},
      {{Equal, NotEqual}, Integers, test_before_clamp},  // clamp(x, 0, 8) == 8  x >= 8
      {{Convert}, Integers, convert_once},               // i64(u32(x & 7)) i64(x & 7)
      {{Convert}, Integers, widen_before_promise},       // i32(assume(x)) assume(i32(x))
      {{Select}, Any, pick_by_position},                 // i == 0 ? a : .. pick(i, a, ..)
      {{Div}, Floats, multiply_by_reciprocal},           // x / 2           x * 0.5
  });
  return kRules;
}

/// What the builder makes of `op` with the operands that it has now.
Value* rebuild(const Op& op, Builder& builder) {
  const Type& type = op.result()->type;
  switch (op.kind) {
    case OpKind::Elementwise:
      return builder.broadcast(builder.elementwise(op.as<Arithmetic>(), op.operands(), type.element), type.shape);
    case OpKind::Broadcast:
      return builder.broadcast(op.operand(0), type.shape);
    case OpKind::Reshape:
      return builder.reshape(op.operand(0), type.shape);
    case OpKind::Permute:
      return builder.permute(op.operand(0), op.as<AxisOrder>().order);
    case OpKind::Window:
      return window_before_promise(op, builder);
    case OpKind::Pick: {
      const auto position = integer_of(op.operand(0));
      return position ? op.operand(1 + std::min<uint64_t>(*position, op.operands().size() - 2)) : nullptr;
    }
    case OpKind::Assume:
      return constant_of(op.operand(0)) ? op.operand(0) : nullptr;
    default:
      return nullptr;
  }
}

}  // namespace

Value* rewrite(Op& op, ScalarAnalysis& facts) {
  Builder builder(&op);
  for (const Rule& rule : rules()) {
    if (!op.is(OpKind::Elementwise) || !rule.matches(op)) continue;
    if (Value* simpler = rule.apply({op, builder, facts})) return builder.broadcast(simpler, op.result()->shape());
  }
  Value* rebuilt = rebuild(op, builder);
  const Op* twin = rebuilt ? rebuilt->op() : nullptr;
  const bool is_same = twin && twin == op.previous() && rebuilt->uses().empty() && give_same_value(*twin, op);
  return is_same ? nullptr : rebuilt;
}

}  // namespace tile2cu::transforms
