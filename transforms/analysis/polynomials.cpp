#include "transforms/analysis/polynomials.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

namespace tile2cu::transforms {
namespace {

/// Beyond these, expanding takes exponential time and is no help.
constexpr size_t kMostTerms = 12, kHighestDegree = 4;

int64_t wrapping_product(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

bool is_small(const Polynomial& polynomial) {
  return polynomial.terms.size() <= kMostTerms && llvm::all_of(polynomial.terms, [](const Monomial& term) {
           return term.factors.size() <= kHighestDegree && term.coefficient >= -INT32_MAX &&
                  term.coefficient <= INT32_MAX;
         });
}

}  // namespace

Polynomial Polynomial::of(int64_t number) { return Polynomial().add({{{{}, number}}}); }

Polynomial& Polynomial::add(const Polynomial& other, int64_t factor) {
  for (const Monomial& term : other.terms) {
    auto* same = llvm::find_if(
        terms, [&](const Monomial& own) { return std::ranges::is_permutation(own.factors, term.factors); });
    if (same == terms.end()) same = &terms.emplace_back(Monomial{term.factors, 0});
    same->coefficient = static_cast<int64_t>(Wide{same->coefficient} + wrapping_product(term.coefficient, factor));
  }
  llvm::erase_if(terms, [](const Monomial& term) { return term.coefficient == 0; });
  return *this;
}

Polynomial Polynomial::times(const Polynomial& other) const {
  Polynomial result;
  for (const Monomial& term : terms) {
    Polynomial row = other;
    for (Monomial& part : row.terms)
      part.factors.insert(part.factors.begin(), term.factors.begin(), term.factors.end());
    result.add(row, term.coefficient);
  }
  return result;
}

std::optional<int64_t> Polynomial::constant() const {
  if (terms.empty()) return 0;
  return terms.size() == 1 && terms[0].factors.empty() ? std::optional(terms[0].coefficient) : std::nullopt;
}

Polynomial Polynomials::of(Value* scalar) {
  if (const auto known = known_.find(scalar); known != known_.end()) return known->second;
  const bool is_huge = scalar->element() == Scalar::U64 && integer_of(scalar) < 0;
  const auto number = is_huge ? std::nullopt : integer_of(scalar);
  const auto parts = number ? Polynomial::of(*number) : scalar->op() ? expand(*scalar->op()) : std::nullopt;
  return known_[scalar] = parts && is_small(*parts) ? *parts : Polynomial{{{{scalar}, 1}}};
}

std::optional<Polynomial> Polynomials::expand(const Op& op) {
  const bool is_arithmetic = op.is(Math::Add) || op.is(Math::Sub) || op.is(Math::Mul) || op.is(Math::Convert);
  if (!is_arithmetic || !op.operand(0)->element().is_integer() || !op.result()->element().is_integer() ||
      op.result()->element().is_bool() || !(ignores_wrapping_ || facts_.never_wraps(op)))
    return std::nullopt;
  if (op.is(Math::Convert)) return of(op.operand(0));
  if (op.is(Math::Mul)) return product(op.operand(0), op.operand(1));
  return of(op.operand(0)).add(of(op.operand(1)), op.is(Math::Sub) ? -1 : 1);
}

Polynomial Polynomials::product(Value* a, Value* b) {
  // `k / 64 * (64 * stride)` is how far a loop with the step 64 has moved a pointer.
  const Op* quotient = defined_by(a, Math::Div);
  const int64_t divisor = quotient ? integer_of(quotient->operand(1)).value_or(0) : 0;
  Polynomial other = of(b);
  if (divisor <= 0 || facts_.residue(quotient->operand(0), divisor) != 0 ||
      llvm::any_of(other.terms, [&](const Monomial& term) { return term.coefficient % divisor != 0; }))
    return of(a).times(other);
  for (Monomial& term : other.terms) term.coefficient /= divisor;
  return of(quotient->operand(0)).times(other);
}

Value* build(const Polynomial& polynomial, Builder& builder) {
  auto terms = polynomial.terms;
  if (terms.size() == 1 && terms[0].coefficient == 1 && terms[0].factors.size() == 1) return terms[0].factors[0];
  Value* total = builder.integer(Scalar::I64, 0);
  // What is added comes first, and the constant last.
  for (const int round : {0, 1, 2}) {
    for (const auto& [factors, coefficient] : terms) {
      if (round != (factors.empty() ? 2 : coefficient < 0)) continue;
      const bool subtracts = coefficient < 0 && coefficient != INT64_MIN && !constant_of(total);
      Value* term = builder.integer(Scalar::I64, 1);
      for (Value* factor : factors) term = builder.math(Math::Mul, {term, builder.convert(factor, Scalar::I64)});
      term = builder.math(Math::Mul, term, subtracts ? -coefficient : coefficient);
      total = builder.math(subtracts ? Math::Sub : Math::Add, {total, term});
    }
  }
  return total;
}

}  // namespace tile2cu::transforms
