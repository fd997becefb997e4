// Coordinates as sums of mixed-radix digits, which can be divided and printed without becoming shifts and masks.
#pragma once

#include <llvm/ADT/SmallVector.h>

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

  Expr print() const { return print_after({}); }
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
    Expr print() const;
  };

  void add(Term term);
  std::pair<Index, Index> split(int64_t divisor) const;

  llvm::SmallVector<Term, 2> terms_;
  int64_t constant_;
};

using Coordinates = llvm::SmallVector<Index, 3>;

}  // namespace tile2cu::codegen
