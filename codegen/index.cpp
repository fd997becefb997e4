#include "codegen/index.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include "ir/layout.h"

namespace tile2cu::codegen {

using ir::kWarpSize;

Index Index::counter(const std::string& name, int64_t extent, int64_t step) {
  Index index;
  index.add({Kind::Counter, name, extent, step, step, llvm::divideCeilSigned(extent, step), step});
  return index;
}

Index Index::thread(int64_t threads) {
  Index index;
  index.add({Kind::Thread, "thread", threads, 1, 1, threads, 1});
  return index;
}

Index Index::opaque(const Expr& expression) {
  Index index;
  index.terms_.push_back({Kind::Opaque, expression, INT32_MAX, 1, 1, INT32_MAX, 1});
  return index;
}

void Index::add(Term term) {
  if (term.modulus <= 1 || term.scale == 0) return;
  const auto continues = [](const Term& low, const Term& high) {
    return low.kind == high.kind && low.variable.text == high.variable.text &&
           low.divisor * low.modulus == high.divisor && low.scale * low.modulus == high.scale;
  };
  for (Term& other : terms_) {
    if (!continues(other, term) && !continues(term, other)) continue;
    Term merged = continues(other, term) ? other : term;
    merged.modulus = other.modulus * term.modulus;
    terms_.erase(&other);
    return add(merged);
  }
  terms_.push_back(std::move(term));
}

Index Index::operator+(const Index& other) const {
  Index sum = *this;
  sum.constant_ += other.constant_;
  if (!sum.abbreviation_) sum.abbreviation_ = other.abbreviation_;
  for (const Term& term : other.terms_) sum.add(term);
  return sum;
}

Index Index::operator*(int64_t factor) const {
  if (factor == 1) return *this;
  Index product(constant_ * factor);
  for (Term term : terms_) {
    term.scale *= factor;
    product.add(term);
  }
  return product;
}

std::pair<Index, Index> Index::split(int64_t divisor) const {
  if (divisor == 1) return {*this, 0};
  if (has_opaque_part() || constant_ < 0) return split_at_run_time(divisor);
  Index high(constant_ / divisor), low(constant_ % divisor);
  int64_t most = low.constant_;
  for (Term term : terms_) {
    if (term.scale % divisor == 0) {
      term.scale /= divisor;
      high.add(term);
      continue;
    }
    const int64_t below = divisor / term.scale;
    if (divisor % term.scale == 0 && below < term.modulus && (term.modulus % below == 0 || term.is_top())) {
      high.add({term.kind, term.variable, term.extent, term.step, term.divisor * below,
                llvm::divideCeilSigned(term.modulus, below), 1});
      term.modulus = below;
    }
    most += (term.modulus - 1) * term.scale;
    low.add(term);
  }
  if (most < divisor) return {high, low};
  const auto [carry, rest] = low.split_at_run_time(divisor);
  return {high + carry, rest};
}

std::pair<Index, Index> Index::split_at_run_time(int64_t divisor) const {
  Index high = opaque(print()), low = high;
  high.terms_[0].divisor = low.terms_[0].modulus = divisor;
  high.terms_[0].modulus = llvm::divideCeilSigned(high.terms_[0].extent, divisor);
  return {high, low};
}

Index Index::without_threads() const {
  Index rest = *this;
  llvm::erase_if(rest.terms_, [](const Term& term) { return term.kind == Kind::Thread; });
  return rest;
}

Index Index::without_lanes() const {
  Index rest = without_threads();
  for (const Term& term : terms_) {
    if (term.kind != Kind::Thread) continue;
    const int64_t lanes = std::max<int64_t>(kWarpSize / term.divisor, 1);
    rest.add(
        {term.kind, term.variable, term.extent, 1, term.divisor * lanes, term.modulus / lanes, term.scale * lanes});
  }
  return rest;
}

bool Index::has_opaque_part() const {
  return llvm::any_of(terms_, [](const Term& term) { return term.kind == Kind::Opaque; });
}

std::string Index::counter_of_pattern() const {
  const auto is_on_counter = [&](const Term& term) {
    return term.kind == Kind::Counter && term.variable.text == terms_[0].variable.text && term.variable.is_word();
  };
  if (terms_.empty() || constant_ != 0 || !llvm::all_of(terms_, is_on_counter)) return {};
  return terms_.size() > 1 || (terms_[0].divisor > 1 && !terms_[0].is_top()) ? terms_[0].variable.text : "";
}

void Index::abbreviate(std::function<Expr()> spell) {
  abbreviation_ = std::make_shared<const Abbreviation>(Abbreviation{terms_, std::move(spell)});
}

std::string Index::key() const {
  Index plain = *this;
  plain.abbreviation_.reset();
  return plain.print().text;
}

bool Index::Term::operator==(const Term& other) const {
  const auto parts = [](const Term& term) {
    return std::tie(term.kind, term.variable.text, term.divisor, term.modulus, term.scale);
  };
  return parts(*this) == parts(other);
}

Expr Index::Term::print() const {
  Term term = *this;
  if (kind == Kind::Thread && kWarpSize % (divisor * modulus) == 0) {
    term.variable = "lane";
    term.extent = kWarpSize;
  } else if (kind == Kind::Thread && divisor % kWarpSize == 0) {
    term.variable = "warp";
    term.extent /= kWarpSize;
    term.divisor /= kWarpSize;
  } else if (divisor == step && scale % step == 0) {
    // `r / 4 % 2 * 4` is `r % 8` where r counts in fours.
    term.modulus *= step;
    term.scale /= step;
    term.divisor = 1;
  } else if (divisor == step && step % scale == 0 && is_top()) {
    // And `r / 4 * 2` is `r / 2`.
    return binary(variable, "/", number(step / scale));
  }
  Expr text = term.variable;
  if (term.divisor > 1) text = binary(text, "/", number(term.divisor));
  if (!term.is_top()) text = binary(text, "%", number(term.modulus));
  return term.scale == 1 ? text : binary(text, "*", number(term.scale));
}

Expr Index::test_for_zero() const {
  if (constant_ != 0 || terms_.size() != 1 || terms_[0].kind != Kind::Thread || !terms_[0].is_top() ||
      terms_[0].divisor == 1 || terms_[0].divisor % kWarpSize == 0)
    return binary(print(), "==", "0");
  return binary(terms_[0].variable, "<", number(terms_[0].divisor));
}

Expr Index::print_after(Expr start) const {
  auto terms = terms_;
  const auto stands_once = [&](const Term& term) { return llvm::count(terms_, term) == 1; };
  if (abbreviation_ && llvm::all_of(abbreviation_->terms, stands_once)) {
    llvm::erase_if(terms, [&](const Term& term) { return llvm::is_contained(abbreviation_->terms, term); });
    llvm::append_range(terms, opaque(abbreviation_->spell()).terms_);
  }
  const auto place = [](const Term& term) {
    return std::tuple(term.kind != Kind::Opaque, -term.scale, term.variable.text);
  };
  llvm::sort(terms, [&](const Term& a, const Term& b) { return place(a) < place(b); });
  for (const Term& term : terms) start = plus(start, term.print());
  if (start.empty() || start.text == "0") return number(constant_);
  return constant_ < 0 ? binary(start, "-", number(-constant_)) : plus(start, number(constant_));
}

}  // namespace tile2cu::codegen
