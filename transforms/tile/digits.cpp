// A dividend is `start + the sum of stride * coordinate`, and its terms are of three kinds. Low terms are too small to
// carry, and are part of the remainder alone. High terms are multiples of the divisor, and are part of the quotient
// alone. Those between stay under the division, with the start.
#include "transforms/tile/digits.h"

#include <llvm/ADT/STLExtras.h>

#include <numeric>

#include "transforms/analysis/affine.h"

namespace tile2cu::transforms {
namespace {

constexpr int64_t kLargestStride = int64_t{1} << 32;

struct LinearTerm {
  int axis;
  int64_t stride, length;
};

/// The number that an operation divides by, if that is a constant; else 0.
int64_t constant_divisor(Math math, const Value* operand) {
  const int64_t number = integer_of(operand).value_or(0);
  if (number <= 0 || number > kLargestStride) return 0;
  if (math == Math::And) return llvm::isMask_64(number) ? number + 1 : 0;
  if (math == Math::ShiftRight) return number < 32 ? int64_t{1} << number : 0;
  return math == Math::Div || math == Math::Remainder || math == Math::FloorDiv ? number : 0;
}

bool truncates(Math math) { return math == Math::Div || math == Math::Remainder; }

/// A number that divides the divisor.
int64_t known_factor(Math math, const Value* operand, ScalarAnalysis& facts) {
  if (constant_of(operand)) return constant_divisor(math, operand);
  return truncates(math) && operand->type.is_scalar() ? facts.congruence(operand).factor() : 0;
}

/// What the start and these terms are known to be, modulo a part of `factor`.
Congruence together(Congruence start, int64_t factor, llvm::ArrayRef<LinearTerm> terms) {
  int64_t modulus = std::gcd(start.modulus, factor);
  for (const LinearTerm& term : terms) modulus = std::gcd(modulus, term.stride);
  return {modulus, (start.residue % modulus + modulus) % modulus};
}

/// How many of the terms, smallest first, are low.
size_t count_low(llvm::ArrayRef<LinearTerm> terms, const Congruence& start, int64_t factor) {
  size_t count = 0;
  Wide reach = 0;
  for (const auto [index, term] : llvm::enumerate(terms)) {
    reach += Wide{term.stride} * (term.length - 1);
    const Congruence others = together(start, factor, terms.drop_front(index + 1));
    if (others.residue + reach < others.modulus) count = index + 1;
  }
  return count;
}

/// A cut of the first term that makes its inner part low.
std::optional<AxisCut> cut_for(llvm::ArrayRef<LinearTerm> terms, const Congruence& start, int64_t factor) {
  const LinearTerm& term = terms.front();
  const Congruence others = together(start, factor, terms.drop_front());
  const int64_t room = others.residue < term.stride ? others.modulus : others.factor();
  const int64_t length = room % term.stride == 0 ? std::gcd(room / term.stride, term.length) : 1;
  return length > 1 && length < term.length ? std::optional(AxisCut{term.axis, length}) : std::nullopt;
}

}  // namespace

bool takes_digits(const Op& op, ScalarAnalysis& facts) {
  return op.is(OpKind::Elementwise) && op.operands().size() == 2 && !op.operand(0)->type.is_scalar() &&
         op.result()->element().is_integer() && !op.result()->element().is_bool() &&
         known_factor(op.as<Arithmetic>().math, op.operand(1), facts) > 1;
}

Digits take_digits(Math math, Value* dividend, Value* divisor, Builder& builder, Assumptions& facts) {
  AffineAnalysis analysis(builder, facts);
  Affine parts = analysis.decompose(dividend, false);
  const int64_t factor = known_factor(math, divisor, facts), number = constant_divisor(math, divisor);
  if (!parts.rest.empty() || factor <= 1) return {};
  llvm::SmallVector<LinearTerm> terms;
  for (const auto& [axis, term] : parts.axes) {
    if (!term.stride.terms.empty() || term.stride.constant < 0 || term.stride.constant > kLargestStride) return {};
    parts.scalar.add(term.origin, term.stride.constant);
    if (term.stride.constant > 0) terms.push_back({axis, term.stride.constant, dividend->shape()[axis]});
  }
  llvm::sort(terms, [](const LinearTerm& a, const LinearTerm& b) {
    return std::tie(a.stride, a.axis) < std::tie(b.stride, b.axis);
  });
  Value* start = analysis.build(parts.scalar);
  const Congruence known = facts.congruence(start);
  const auto low = llvm::ArrayRef(terms).take_front(count_low(terms, known, factor));
  llvm::SmallVector<LinearTerm> middle, high;
  for (const LinearTerm& term : llvm::drop_begin(terms, low.size()))
    (number && term.stride % number == 0 ? high : middle).push_back(term);

  Digits digits{nullptr, middle.empty(), middle.empty() ? std::nullopt : cut_for(middle, known, factor)};
  const bool has_gain = middle.size() < terms.size();
  if (!has_gain && !digits.cut) return {};
  // Below zero, `/` and `%` group the numbers in another way.
  if (truncates(math) && facts.range(dividend).low < 0 && !facts.require_natural(start)) return {};
  if (!has_gain) return digits;

  const Element type = dividend->element();
  const auto add = [&](Value* sum, llvm::ArrayRef<LinearTerm> some, int64_t unit) {
    for (const LinearTerm& term : llvm::reverse(some)) {
      Shape line(dividend->type.rank(), 1);
      line[term.axis] = term.length;
      sum = builder.math(Math::Add, {sum, builder.math(Math::Mul, builder.iota({type, line}), term.stride / unit)});
    }
    return sum;
  };
  Value* left = add(builder.convert(start, type), middle, 1);
  if (!middle.empty() && !dividend->name.empty()) left->name = "first_" + dividend->name;
  Value* divided = builder.math(math, {left, divisor});
  const bool is_remainder = math == Math::Remainder || math == Math::And;
  digits.value = builder.broadcast(is_remainder ? add(divided, low, 1) : add(divided, high, number), dividend->shape());
  return digits;
}

}  // namespace tile2cu::transforms
