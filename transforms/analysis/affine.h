// Takes a tile of integers apart into what is linear in its coordinates, and the rest.
#pragma once

#include <map>

#include "ir/builder.h"
#include "transforms/analysis/assumptions.h"
#include "transforms/analysis/polynomials.h"

namespace tile2cu::transforms {

/// A sum of integer scalars with constant factors, taken without wrapping.
struct Sum {
  llvm::SmallVector<std::pair<Value*, int64_t>, 2> terms;
  int64_t constant = 0;

  bool is_zero() const { return terms.empty() && constant == 0; }
  Sum& add(const Sum& other, int64_t factor = 1);
};

/// `scalar + the sum over axes of (origin + coordinate) * stride + the sum of rest`. The origin stays apart from the
/// scalar so that a mask on the same position can be recognised as a bound.
struct Affine {
  struct Term {
    Sum origin, stride;
  };
  Sum scalar;
  std::map<int, Term> axes;
  /// Tiles of i64.
  Values rest;
};

class AffineAnalysis {
 public:
  /// Scalar code that the results need goes to `builder`.
  AffineAnalysis(Builder& builder, Assumptions& facts) : builder_(builder), facts_(facts), polynomials_(facts) {}

  /// With `modular`, the result need only be right modulo 2^64, as for an address.
  Affine decompose(Value* value, bool modular);
  Affine add(Affine a, const Affine& b);
  Affine scale(Affine a, const Sum& factor);
  /// `a` where the scalar `condition` holds and else `b`, if both have the same axes and the same rest.
  std::optional<Affine> select(Value* condition, Affine a, const Affine& b);
  Sum multiply(const Sum& a, const Sum& b);
  Polynomial expand(const Sum& sum);
  Sum sum_of(const Polynomial& polynomial) { return sum_of(transforms::build(polynomial, builder_)); }
  /// Without the parts of its terms that cancel; as it is, if none do.
  Sum cancelled(const Sum& sum);
  /// As one scalar.
  Value* build(const Sum& sum);
  /// The same function of a tile that `view` gives other axes, if it stays affine.
  std::optional<Affine> through_view(Affine a, const Op& view);

 private:
  std::optional<Affine> decompose_operation(const Op& op, bool modular);
  Sum sum_of(Value* scalar);

  Builder& builder_;
  Assumptions& facts_;
  Polynomials polynomials_;
  /// Operations left to look into; shared subexpressions would otherwise cost exponential time.
  int budget_ = 256;
};

}  // namespace tile2cu::transforms
