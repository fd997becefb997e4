// Integer scalars as sums of products, in which `64 * stride * step` and `stride * (step * 64)` cancel.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "ir/analysis/scalars.h"
#include "ir/builder.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

struct Monomial {
  /// None for the constant.
  Values factors;
  int64_t coefficient;
};

/// Coefficients wrap at 64 bits.
struct Polynomial {
  /// None is 0, and no two have the same factors.
  llvm::SmallVector<Monomial, 2> terms;

  static Polynomial of(int64_t number);
  Polynomial& add(const Polynomial& other, int64_t factor = 1);
  Polynomial times(const Polynomial& other) const;
  /// Its value, if that needs no variable.
  std::optional<int64_t> constant() const;
};

class Polynomials {
 public:
  /// With `ignores_wrapping`, the results are right only modulo the narrowest type on the way.
  explicit Polynomials(ScalarAnalysis& facts, bool ignores_wrapping = false)
      : facts_(facts), ignores_wrapping_(ignores_wrapping) {}

  /// What is no sum or product of few terms is a variable.
  Polynomial of(Value* scalar);

 private:
  std::optional<Polynomial> expand(const Op& op);
  Polynomial product(Value* a, Value* b);

  ScalarAnalysis& facts_;
  bool ignores_wrapping_;
  llvm::DenseMap<const Value*, Polynomial> known_;
};

/// A lone variable as it is, and all else as an i64.
Value* build(const Polynomial& polynomial, Builder& builder);

}  // namespace tile2cu::transforms
