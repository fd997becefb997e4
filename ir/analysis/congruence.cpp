// The part of `ScalarAnalysis` that follows residues: `3 * (4 * i + 1)` is 3 modulo 12.
#include <algorithm>
#include <numeric>

#include "ir/analysis/scalars.h"
#include "ir/schedule.h"

namespace tile2cu::ir {
namespace {

/// Products of two such numbers fit a `Wide`.
constexpr int kModulusBits = 60;
constexpr int64_t kLargestModulus = int64_t{1} << kModulusBits;

Wide wide_gcd(Wide a, Wide b) {
  while (b != 0) a = std::exchange(b, a % b);
  return a < 0 ? -a : a;
}

Congruence congruent(Wide modulus, Wide residue) {
  if (modulus == 0 && -kLargestModulus < residue && residue < kLargestModulus)
    return {0, static_cast<int64_t>(residue)};
  if (modulus <= 0 || modulus > kLargestModulus) modulus = wide_gcd(modulus, kLargestModulus);
  return {static_cast<int64_t>(modulus), static_cast<int64_t>((residue % modulus + modulus) % modulus)};
}

/// After any multiple of `step` is added.
Congruence stepped(const Congruence& a, Wide step) { return congruent(wide_gcd(a.modulus, step), a.residue); }

Congruence either(const Congruence& a, const Congruence& b) {
  return stepped(a, wide_gcd(b.modulus, Wide{a.residue} - b.residue));
}

Congruence plus(const Congruence& a, const Congruence& b) {
  return congruent(std::gcd(a.modulus, b.modulus), Wide{a.residue} + b.residue);
}

Congruence times(const Congruence& a, const Congruence& b) {
  return congruent(wide_gcd(Wide{a.modulus} * b.factor(), Wide{b.modulus} * a.residue), Wide{a.residue} * b.residue);
}

Congruence wrapped(const Congruence& a, Element type) {
  return stepped(a, Wide{1} << std::min(type.bits(), kModulusBits));
}

/// With the promise that `divisor` divides the value.
Congruence promised(const Congruence& a, int64_t divisor) {
  if (divisor <= 1 || a.factor() % divisor == 0) return a;
  return congruent(Wide{a.factor()} / std::gcd(a.factor(), divisor) * divisor, 0);
}

int64_t power_of_two_in(int64_t number) { return std::gcd(number, kLargestModulus); }

/// The low bits that are known of both operands give those of the result.
Congruence bitwise(Math math, const Congruence& a, const Congruence& b) {
  const int64_t known = std::min(power_of_two_in(a.modulus), power_of_two_in(b.modulus));
  if (math != Math::And) return congruent(known, math == Math::Or ? a.residue | b.residue : a.residue ^ b.residue);
  const int64_t zeros = std::max(power_of_two_in(a.factor()), power_of_two_in(b.factor()));
  return zeros >= known ? Congruence{zeros, 0} : congruent(known, a.residue & b.residue);
}

/// Only an exact quotient says anything.
Congruence divided(const Congruence& a, int64_t divisor) {
  return divisor > 0 && a.factor() % divisor == 0 ? Congruence{a.modulus / divisor, a.residue / divisor} : Congruence{};
}

}  // namespace

int64_t Congruence::factor() const { return std::gcd(modulus, residue); }

Congruence ScalarAnalysis::congruence(const Value* value) {
  if (!value) return {0, 0};
  const int64_t unit = std::max<int64_t>(step_size(value->element()), 1);
  // The entry that says nothing ends cycles through loops.
  const auto [known, is_new] = congruences_.try_emplace(value, Congruence{unit, 0});
  if (!is_new || value->element().is_floating()) return known->second;
  const Congruence derived = promised(promised(derive_congruence(value), unit), value->promise.divisor);
  return congruences_[value] = derived;
}

std::optional<int64_t> ScalarAnalysis::residue(const Value* value, int64_t modulus) {
  const Congruence known = congruence(value);
  if (known.modulus % modulus != 0) return std::nullopt;
  return (known.residue % modulus + modulus) % modulus;
}

int64_t ScalarAnalysis::divisor(const Value* value) { return std::gcd(congruence(value).factor(), kLargestDivisor); }

Congruence ScalarAnalysis::derive_congruence(const Value* value) {
  const Element type = value->element();
  if (const auto recurrence = recurrence_of(value)) {
    Congruence all = congruence(recurrence->starts.front());
    for (const Value* start : recurrence->starts) all = either(all, congruence(start));
    for (const Value* increment : recurrence->increments)
      all = stepped(all, Wide{congruence(increment).factor()} * step_size(type));
    const Op* loop = loop_of_index(value);
    const bool is_exact = loop ? !loop->as<LoopHints>().wraps_in
                               : recurrence->increments.empty() || (type.is_signed_integer() && type.bits() >= 32);
    return is_exact ? all : wrapped(all, type);
  }
  const Op* op = value->op();
  if (!op) return {};
  switch (op->kind) {
    case OpKind::Constant: {
      const int64_t bits = op->as<Constant>().integer;
      return congruent(0, type == Scalar::U64 ? Wide{static_cast<uint64_t>(bits)} : Wide{bits});
    }
    case OpKind::SharedArray:
      return {Buffer().alignment(), 0};
    case OpKind::Assume:
      return promised(congruence(op->operand(0)), op->as<Promise>().divisor);
    case OpKind::Elementwise: {
      if (type.is_bool() || op->operands().back()->element().is_floating()) return {};
      const Congruence exact = unwrapped_congruence(*op);
      const bool has_numbers = type.is_integer() && op->operand(0)->element().is_integer();
      return has_numbers && !op->is(Math::Bitcast) && never_wraps(*op) ? exact : wrapped(exact, type);
    }
    default:
      return moves_elements(*op) ? congruence(op->operand(0)) : Congruence{};
  }
}

Congruence ScalarAnalysis::unwrapped_congruence(const Op& op) {
  const Element type = op.result()->element();
  const Congruence a = congruence(op.operand(0)), b = congruence(op.operands().back()), minus{0, -1};
  const auto number = integer_of(op.operands().back());
  const int64_t power = number >= 0 && number < std::min(type.bits(), kModulusBits) ? int64_t{1} << *number : 0;
  switch (const Math math = op.as<Arithmetic>().math) {
    case Math::Convert:
    case Math::Bitcast:
      return a;
    case Math::Peer:
      return {a.factor(), 0};
    case Math::Negate:
      return times(a, minus);
    case Math::Add:
    case Math::Offset:
      return plus(a, times(b, {0, step_size(type)}));
    case Math::Sub:
      return plus(a, times(b, minus));
    case Math::Mul:
      return times(a, b);
    case Math::Max:
    case Math::Min:
      return either(a, b);
    case Math::Remainder:
      return stepped(a, b.factor());
    case Math::And:
    case Math::Or:
    case Math::Xor:
      return wrapped(bitwise(math, a, b), type);
    case Math::ShiftLeft:
      return power ? times(a, {0, power}) : Congruence{power_of_two_in(a.factor()), 0};
    case Math::ShiftRight:
      return divided(a, power);
    case Math::Div:
    case Math::FloorDiv:
    case Math::CeilDiv:
      return divided(a, number.value_or(0));
    default:
      return {};
  }
}

}  // namespace tile2cu::ir
