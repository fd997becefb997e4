#include "transforms/simplify/sign_tests.h"

#include "ir/analysis/scalars.h"
#include "ir/analysis/signs.h"
#include "ir/schedule.h"

namespace tile2cu::transforms {

using namespace ir;  // NOLINT(google-build-using-namespace)

namespace {

/// Multiplies the test's signs by that of `value`, if it can be told.
bool take_sign_of(Value* value, const Block& scope, SignTest& test, int depth = 0) {
  constexpr int kDeepestFactor = 6;
  if (!value->element().is_floating()) return ScalarAnalysis().range(value).low >= 0;
  if (const Signs signs = signs_of(value); signs.is_one_sided()) {
    test.is_odd ^= signs.may_be_negative;
    return true;
  }
  if (value->element().is_microscaling()) return false;
  if (value->type.is_scalar() && !scope.contains(value->block())) {
    test.scalars.push_back(value);
    return true;
  }
  const Op* op = value->op();
  if (!op || depth == kDeepestFactor) return false;
  const auto take = [&](unsigned index) { return take_sign_of(op->operand(index), scope, test, depth + 1); };
  test.is_odd ^= op->is(Math::Negate);
  if (op->is(Math::Mul) || op->is(Math::Div)) return take(0) && take(1);
  return (is_view(*op) || op->is(Math::Convert) || op->is(Math::Negate)) && take(0);
}

}  // namespace

Value* SignTest::build(Builder& builder) const {
  // With a zero among them a term is zero or infinite, and either answer is right.
  const auto is_negative = [&](Value* scalar) {
    return builder.math(Math::Less, {scalar, builder.real(scalar->element(), 0)});
  };
  Value* first = is_negative(scalars.front());
  if (scalars.size() == 1) return is_odd ? first : builder.math(Math::Not, first);
  for (Value* scalar : llvm::ArrayRef(scalars).drop_front().drop_back())
    first = builder.math(Math::Xor, {first, is_negative(scalar)});
  return builder.math(is_odd ? Math::NotEqual : Math::Equal, {first, is_negative(scalars.back())});
}

std::optional<SignTest> test_for_one_sign(const Op& sum, const Block& scope) {
  SignTest test{.is_odd = sum.is(Math::Sub)};
  if (!take_sign_of(sum.operand(0), scope, test) || !take_sign_of(sum.operand(1), scope, test)) return std::nullopt;
  return test;
}

}  // namespace tile2cu::transforms
