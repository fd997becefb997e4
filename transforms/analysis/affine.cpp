#include "transforms/analysis/affine.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/slices.h"

namespace tile2cu::transforms {
namespace {

/// Sums of a few such numbers fit an i64.
constexpr int64_t kLargestExact = int64_t{1} << 60;

int64_t wrapping_fma(int64_t a, int64_t b, int64_t c) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b) + static_cast<uint64_t>(c));
}

bool is_uniform(const Affine& a) { return a.axes.empty() && a.rest.empty(); }

/// The launcher can vouch for a `size_t` that is a length, and so for the index of a loop up to one.
bool require_short(Value* scalar, Assumptions& facts) {
  if (facts.require_range(scalar, -kLargestExact, kLargestExact)) return true;
  const Sources sources = Slice(scalar).sources();
  for (const Op* loop : sources.loops) facts.require_range(loop->operand(1), INT64_MIN, kLargestExact / 2);
  return facts.range(scalar).high <= kLargestExact;
}

/// As in `row << 6 | column`, which is a sum.
bool has_disjoint_bits(const Op& op, ScalarAnalysis& facts) {
  const auto lies_below = [&](unsigned side) {
    return facts.range(op.operand(side)).within({0, facts.divisor(op.operand(1 - side)) - 1});
  };
  return (op.is(Math::Or) || op.is(Math::Xor)) && (lies_below(0) || lies_below(1));
}

}  // namespace

Sum& Sum::add(const Sum& other, int64_t factor) {
  constant = wrapping_fma(other.constant, factor, constant);
  for (const auto& [value, count] : other.terms) {
    auto* same = llvm::find_if(terms, [&](const auto& term) { return term.first == value; });
    if (same == terms.end()) same = &terms.emplace_back(value, 0);
    same->second = wrapping_fma(count, factor, same->second);
  }
  llvm::erase_if(terms, [](const auto& term) { return term.second == 0; });
  return *this;
}

Sum AffineAnalysis::sum_of(Value* scalar) {
  if (const auto number = integer_of(scalar)) return {{}, *number};
  return {{{scalar, 1}}};
}

Value* AffineAnalysis::build(const Sum& sum) {
  if (sum.constant == 0 && sum.terms.size() == 1 && sum.terms[0].second == 1 &&
      sum.terms[0].first->element() != Scalar::U64) {
    return sum.terms[0].first;
  }
  Value* total = builder_.integer(Scalar::I64, 0);
  for (const auto& [value, count] : sum.terms) {
    const bool subtracts = count < 0 && count != INT64_MIN && !constant_of(total);
    Value* term = builder_.math(Math::Mul, builder_.convert(value, Scalar::I64), subtracts ? -count : count);
    total = builder_.math(subtracts ? Math::Sub : Math::Add, {total, term});
  }
  return builder_.math(Math::Add, total, sum.constant);
}

Polynomial AffineAnalysis::expand(const Sum& sum) {
  Polynomial total = Polynomial::of(sum.constant);
  for (const auto& [value, count] : sum.terms) total.add(polynomials_.of(value), count);
  return total;
}

Sum AffineAnalysis::cancelled(const Sum& sum) {
  const Polynomial total = expand(sum);
  const auto survives = [&](const Monomial& part) {
    return part.factors.empty() || Polynomial(total).add({{part}}).terms.size() <= total.terms.size();
  };
  const bool is_intact = llvm::all_of(
      sum.terms, [&](const auto& term) { return llvm::all_of(polynomials_.of(term.first).terms, survives); });
  return is_intact ? sum : sum_of(total);
}

Sum AffineAnalysis::multiply(const Sum& a, const Sum& b) {
  if (a.terms.empty()) return Sum{}.add(b, a.constant);
  if (b.terms.empty()) return Sum{}.add(a, b.constant);
  return sum_of(
      builder_.math(Math::Mul, {builder_.convert(build(a), Scalar::I64), builder_.convert(build(b), Scalar::I64)}));
}

Affine AffineAnalysis::add(Affine a, const Affine& b) {
  for (const auto& [axis, term] : b.axes) {
    const auto [mine, is_new] = a.axes.try_emplace(axis, term);
    if (is_new) continue;
    a.scalar.add(multiply(mine->second.origin, mine->second.stride)).add(multiply(term.origin, term.stride));
    mine->second = {{}, mine->second.stride.add(term.stride)};
    if (mine->second.stride.is_zero()) a.axes.erase(mine);
  }
  a.scalar.add(b.scalar);
  a.rest.append(b.rest);
  if (a.axes.size() == 1 && a.rest.empty()) {
    Affine::Term& only = a.axes.begin()->second;
    if (only.stride.terms.empty() && only.stride.constant == 1) only.origin.add(std::exchange(a.scalar, {}));
  }
  return a;
}

Affine AffineAnalysis::scale(Affine a, const Sum& factor) {
  a.scalar = multiply(a.scalar, factor);
  for (auto& [axis, term] : a.axes) term.stride = multiply(term.stride, factor);
  for (Value*& tile : a.rest) tile = builder_.math(Math::Mul, {tile, builder_.convert(build(factor), Scalar::I64)});
  return a;
}

std::optional<Affine> AffineAnalysis::select(Value* condition, Affine a, const Affine& b) {
  if (a.rest != b.rest || !llvm::equal(llvm::make_first_range(a.axes), llvm::make_first_range(b.axes)))
    return std::nullopt;
  const auto choose = [&](Sum& first, const Sum& second) {
    if (Sum(first).add(second, -1).is_zero()) return;
    first = sum_of(builder_.select(condition, builder_.convert(build(first), Scalar::I64),
                                   builder_.convert(build(second), Scalar::I64)));
  };
  choose(a.scalar, b.scalar);
  for (auto& [axis, term] : a.axes) {
    choose(term.origin, b.axes.at(axis).origin);
    choose(term.stride, b.axes.at(axis).stride);
  }
  return a;
}

std::optional<Affine> AffineAnalysis::through_view(Affine a, const Op& view) {
  if (view.is(OpKind::Broadcast) || view.is(OpKind::Assume)) return a;
  if (!a.rest.empty() || view.is(OpKind::Window) || view.is(OpKind::Patches)) return std::nullopt;
  const Shape &from = view.operand(0)->shape(), &to = view.result()->shape();
  const auto axes = std::exchange(a.axes, {});
  if (view.is(OpKind::Permute)) {
    const auto& order = view.as<AxisOrder>().order;
    for (const auto& [axis, term] : axes) a.axes[static_cast<int>(llvm::find(order, axis) - order.begin())] = term;
    return a;
  }
  // An axis may split into several, but not share one with its neighbour.
  for (const auto& [axis, term] : axes) {
    const int64_t below = product(llvm::ArrayRef(from).drop_front(axis + 1));
    int64_t covered = 1;
    for (int target = static_cast<int>(to.size()) - 1; target >= 0 && covered < from[axis]; --target) {
      if (to[target] == 1 || product(llvm::ArrayRef(to).drop_front(target + 1)) != below * covered) continue;
      a.axes[target] = {covered == 1 ? term.origin : Sum{}, Sum{}.add(term.stride, covered)};
      covered *= to[target];
    }
    if (covered != from[axis]) return std::nullopt;
  }
  return a;
}

std::optional<Affine> AffineAnalysis::decompose_operation(const Op& op, bool modular) {
  if (op.is(OpKind::Iota)) return Affine{{}, {{0, {{}, {{}, 1}}}}};
  if (is_view(op)) return through_view(decompose(op.operand(0), modular), op);
  if (op.is(Math::Select) && op.operand(0)->type.is_scalar())
    return select(op.operand(0), decompose(op.operand(1), modular), decompose(op.operand(2), modular));
  const bool adds = op.is(Math::Add) || has_disjoint_bits(op, facts_);
  const bool is_linear = adds || op.is(Math::Sub) || op.is(Math::Mul) || op.is(Math::Negate) ||
                         op.is(Math::ShiftLeft) || op.is(Math::Convert);
  if (!is_linear || !op.operand(0)->element().is_integer() || op.result()->element().is_bool()) return std::nullopt;
  if (!(modular && op.result()->element().bits() == 64) && !facts_.never_wraps(op)) return std::nullopt;

  const Sum minus{{}, -1};
  const Affine a = decompose(op.operand(0), modular);
  if (op.is(Math::Convert)) return a;
  if (op.is(Math::Negate)) return scale(a, minus);
  if (op.is(Math::ShiftLeft)) {
    const auto count = integer_of(op.operand(1));
    return count >= 0 && count < 32 ? std::optional(scale(a, {{}, int64_t{1} << *count})) : std::nullopt;
  }
  const Affine b = decompose(op.operand(1), modular);
  if (adds) return add(a, b);
  if (op.is(Math::Sub)) return add(a, scale(b, minus));
  if (is_uniform(b)) return scale(a, b.scalar);
  return is_uniform(a) ? std::optional(scale(b, a.scalar)) : std::nullopt;
}

Affine AffineAnalysis::decompose(Value* value, bool modular) {
  if (value->type.is_scalar()) {
    const bool is_wide = value->element() == Scalar::U64 && !modular;
    if (!is_wide || require_short(value, facts_)) return {sum_of(value)};
    return {{}, {}, {builder_.convert(value, Scalar::I64)}};
  }
  if (value->op() && budget_-- > 0) {
    const auto parts = decompose_operation(*value->op(), modular);
    // What has no linear part is better left as the program wrote it.
    if (parts && (!parts->axes.empty() || parts->rest.size() != 1 || is_view(*value->op()))) return *parts;
  }
  return {{}, {}, {builder_.convert(value, Scalar::I64)}};
}

}  // namespace tile2cu::transforms
