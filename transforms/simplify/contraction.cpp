// Keeps nvcc from fusing a multiplication into an addition where the missing rounding could do harm. A fused product is
// exact, so it no longer equals the same product elsewhere. Two kinds become `Rounding::Unfused`:
//
//   scaled = x * scale              a product with several uses, which must all see one number
//   exp(x * scale - peak)           a product in a difference, whose error a function would turn into infinity or NaN
//
// Where the signs of scalars decide whether a sum is a difference, as in `exp(d * d * range + space)`, a loop of plain
// arithmetic around it is written twice, and fuses the product if the signs agree.
//
// The hint `fuse_multiply_add = false` makes all arithmetic unfused.
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>

#include "ir/analysis/effects.h"
#include "ir/analysis/signs.h"
#include "ir/builder.h"
#include "transforms/cost/budget.h"
#include "transforms/passes.h"
#include "transforms/simplify/sign_tests.h"
#include "transforms/tile/version.h"

namespace tile2cu::transforms {
namespace {

/// Bounds each search, so that long chains cost no more than short ones.
constexpr size_t kMostValuesFollowed = 64;

bool is_float_sum(const Op& op) {
  return (op.is(Math::Add) || op.is(Math::Sub)) && op.result()->element().is_floating();
}

/// The values that hold the same numbers as the used one, but for their sign.
Values passed_on_by(const Use& use) {
  Op& user = *use.user;
  if (is_view(user) || user.is(OpKind::Concatenate) || user.is(OpKind::Pick) || user.is(Math::Select) ||
      user.is(Math::Negate))
    return {user.result()};
  Op* owner = user.is(OpKind::Yield) ? user.parent() : nullptr;
  if (owner && owner->is(OpKind::If)) return {owner->result(use.index)};
  if (!owner || !is_loop(*owner)) return {};
  const IterArg iter_arg = carried(*owner, use.index);
  return {iter_arg.argument, iter_arg.result};
}

/// The uses that compute with `value`; none if there are too many to tell.
std::optional<llvm::SmallVector<Use>> consumers_of(const Value* value) {
  llvm::SmallVector<Use> consumers;
  llvm::SmallDenseSet<const Value*, 8> seen{value};
  for (llvm::SmallVector<const Value*> work{value}; !work.empty();) {
    for (const Use& use : work.pop_back_val()->uses()) {
      const Values copies = passed_on_by(use);
      if (copies.empty()) consumers.push_back(use);
      llvm::copy_if(copies, std::back_inserter(work), [&](const Value* copy) { return seen.insert(copy).second; });
      if (seen.size() + consumers.size() > kMostValuesFollowed) return std::nullopt;
    }
  }
  return consumers;
}

/// Whether a small error in `value` can make a result infinite, or NaN by changing its sign. The search passes one more
/// sum only: otherwise a filter before a square root would lose the fusing of all its taps.
bool reaches_sensitive_function(const Value* value, int steps = 4, bool may_pass_sum = true) {
  const auto consumers = consumers_of(value);
  return !consumers || llvm::any_of(*consumers, [&](const Use& use) {
    const Op& user = *use.user;
    if (!user.is(OpKind::Elementwise)) return false;
    const Math math = user.as<Arithmetic>().math;
    if (llvm::is_contained({Math::Exp, Math::Exp2, Math::Sinh, Math::Cosh, Math::Pow, Math::Sqrt, Math::Rsqrt,
                            Math::Log, Math::Log2, Math::Log10, Math::Expm1},
                           math))
      return true;
    const bool scales = (math == Math::Mul && user.operand(0) != user.operand(1)) || math == Math::Div;
    const bool passes = scales || (is_float_sum(user) && may_pass_sum) ||
                        llvm::is_contained({Math::Convert, Math::Max, Math::MaxNan, Math::Min, Math::MinNan}, math);
    return passes && steps > 0 && user.result()->element().is_floating() &&
           reaches_sensitive_function(user.result(), steps - 1, may_pass_sum && !is_float_sum(user));
  });
}

bool may_cancel(const Op& sum) {
  const Signs second = signs_of(sum.operand(1));
  return !(signs_of(sum.operand(0)) | (sum.is(Math::Sub) ? second.negated() : second)).is_one_sided();
}

bool adds_operand(const Use& use) {
  const Op& user = *use.user;
  if (!user.is(OpKind::Reduce) && !user.is(OpKind::Scan)) return is_float_sum(user);
  return llvm::any_of(user.region().ops(), [](const Op* step) { return is_float_sum(*step); });
}

bool is_unsafe_to_fuse(const Op& product) {
  const auto consumers = consumers_of(product.result());
  if (!consumers) return true;
  if (llvm::none_of(*consumers, adds_operand)) return false;
  const Op& sum = *consumers->front().user;
  return consumers->size() > 1 || (is_float_sum(sum) && may_cancel(sum) && reaches_sensitive_function(sum.result()));
}

/// The outermost loop around `op` that only computes, and is short enough to be written twice; null if there is none.
Op* arithmetic_loop_around(const Op& op) {
  constexpr int kMostOperations = 200;
  Op* found = nullptr;
  for (Op* outer = op.parent(); outer && outer->is(OpKind::For); outer = outer->parent()) {
    int count = 0;
    bool only_computes = true;
    walk(outer->region(), [&](Op& inner) {
      ++count;
      only_computes &= is_pure(inner) || inner.is(OpKind::For) || inner.is(OpKind::Yield);
    });
    if (!only_computes || count > kMostOperations) break;
    found = outer;
  }
  return found;
}

/// Gives loops a second form, in which those of the unfused `products` are fused whose sums then cannot cancel.
void fuse_where_signs_agree(llvm::ArrayRef<Op*> products) {
  llvm::MapVector<Op*, llvm::SmallVector<std::pair<Op*, SignTest>, 1>> by_loop;
  for (Op* product : products) {
    const Value& result = *product->result();
    Op* loop = result.type.is_scalar() || result.uses().size() != 1 ? nullptr : arithmetic_loop_around(*product);
    if (!loop || !is_float_sum(*result.uses()[0].user)) continue;
    const auto test = test_for_one_sign(*result.uses()[0].user, loop->region());
    if (test && !test->scalars.empty()) by_loop[loop].emplace_back(product, *test);
  }
  for (const auto& [loop, tests] : by_loop) {
    Builder builder(loop);
    Value* all = tests.front().second.build(builder);
    for (const auto& [product, test] : llvm::drop_begin(tests))
      all = builder.math(Math::And, {all, test.build(builder)});
    all->name = "cannot_cancel";
    branch_on(all, loop);
    for (const auto& [product, test] : tests) product->as<Arithmetic>().rounding = Rounding::Nearest;
  }
}

}  // namespace

void limit_contraction(Kernel& kernel, const Plan& /*plan*/) {
  const bool may_fuse = kernel.may_fuse();
  bool has_arithmetic = false;
  llvm::SmallVector<Op*> unsafe;
  walk(kernel.body, [&](Op& op) {
    const bool could_fuse = op.is(Math::Mul) || is_float_sum(op) || (op.is(OpKind::Mma) && !is_on_tensor_cores(op));
    if (!could_fuse || !op.result()->element().is_floating()) return;
    has_arithmetic = true;
    if (op.is(OpKind::Mma)) {
      op.as<MmaAttributes>().may_fuse = may_fuse;
    } else if (Rounding& rounding = op.as<Arithmetic>().rounding; rounding == Rounding::Nearest) {
      if (may_fuse && !(op.is(Math::Mul) && is_unsafe_to_fuse(op))) return;
      rounding = Rounding::Unfused;
      if (may_fuse) unsafe.push_back(&op);
    }
  });
  fuse_where_signs_agree(unsafe);
  if (!may_fuse && !has_arithmetic)
    reject_hint(kernel, "fuse_multiply_add", "its tile code neither adds nor multiplies floats");
}

}  // namespace tile2cu::transforms
