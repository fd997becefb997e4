// Coordinates as sums of mixed-radix digits, which can be divided and printed without becoming shifts and masks.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include <functional>
#include <memory>

#include "codegen/expression.h"

namespace tile2cu::codegen {

class Index {
 public:
  Index(int64_t value = 0) : constant_(value) {}  // NOLINT(google-explicit-constructor)
  /// A variable that counts from 0 to below `extent` in steps of `step`.
  static Index counter(const std::string& name, int64_t extent, int64_t step = 1);
  /// The number of the thread in a role of `threads`; printed as `thread`, `warp` or `lane`, whichever is shortest.
  static Index thread(int64_t threads);
  /// Any `int` expression.
  static Index opaque(const Expr& expression);

  Index operator+(const Index& other) const;
  Index operator*(int64_t factor) const;
  /// These two need an index that is not negative.
  Index operator/(int64_t divisor) const { return split(divisor).first; }
  Index operator%(int64_t divisor) const { return split(divisor).second; }

  /// As in thread 0, or in lane 0 of each warp.
  Index without_threads() const;
  Index without_lanes() const;
  bool is_zero() const { return terms_.empty() && constant_ == 0; }
  /// Whether some part of it is more than digits and a constant.
  bool has_opaque_part() const;

  size_t term_count() const { return terms_.size(); }
  /// The counter, if this is a function of one alone that takes more than one operation; else empty.
  std::string counter_of_pattern() const;

  /// Wherever its terms stand unchanged, also in a sum, they are printed as what `spell` gives.
  void abbreviate(std::function<Expr()> spell);
  /// The same for indices that are printed alike.
  std::string key() const;
  Expr print() const { return print_after({}); }
  Expr test_for_zero() const;
  /// `start + *this`, without parentheses.
  Expr print_after(Expr start) const;

 private:
  enum class Kind : uint8_t { Opaque, Thread, Counter };

  /// `variable / divisor % modulus * scale`.
  struct Term {
    Kind kind;
    Expr variable;
    int64_t extent, step;
    int64_t divisor, modulus, scale;

    bool is_top() const { return divisor * modulus >= extent; }
    bool operator==(const Term& other) const;
    Expr print() const;
  };

  struct Abbreviation {
    llvm::SmallVector<Term, 2> terms;
    std::function<Expr()> spell;
  };

  void add(Term term);
  std::pair<Index, Index> split(int64_t divisor) const;
  /// As two parts that make the whole again if they are put together.
  std::pair<Index, Index> split_at_run_time(int64_t divisor) const;

  llvm::SmallVector<Term, 2> terms_;
  int64_t constant_;
  std::shared_ptr<const Abbreviation> abbreviation_;
};

using Coordinates = llvm::SmallVector<Index, 3>;

}  // namespace tile2cu::codegen
