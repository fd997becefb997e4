#include "transforms/layout/select_mma.h"

namespace tile2cu::transforms {

bool is_batch(const Op& product) { return product.result()->type.rank() == 3 && product.result()->shape()[0] > 1; }

bool is_long_fp8_sum(const Op& product) {
  const Value* a = product.operand(0);
  return a->element().is_floating() && a->element().bytes() == 1 &&
         (a->shape().back() > kPartialSumTerms || !is_zero(product.operand(2)));
}

bool needs_partial_sums(const Kernel& kernel, const Op& product) {
  return is_long_fp8_sum(product) && kernel.hint(kFastAccumulationHint) != 1;
}

std::optional<Obstacle> member_obstacle(const Op& product) {
  const Element a = product.operand(0)->element(), b = product.operand(1)->element();
  const bool floats = a.is_floating() && a.scalar < Scalar::F32 && (a == b || (a.bytes() == 1 && b.bytes() == 1));
  const bool integers = a.is_integer() && a.bits() == 8 && b.bits() == 8;
  if (!floats && !integers) {
    return Obstacle{cat("the operands are ", to_string(a), " and ", to_string(b)),
                    "convert both to __nv_tf32, __half, __nv_bfloat16 or an 8-bit type, if that is precise enough"};
  }
  const auto sum = llvm::ArrayRef(product.result()->shape()).take_back(2);
  const int64_t m = sum[0], n = sum[1], k = product.operand(0)->shape().back();
  if (m == 1) return Obstacle{"M is 1", "take at least 2 rows"};
  if (n % 8 != 0) return Obstacle{cat("N is ", n), "make it a multiple of 8"};
  if (const int step = 32 / a.bytes(); k % step != 0)
    return Obstacle{cat("K is ", k), cat("make it a multiple of ", step)};
  // Smaller ones are better made side by side, with ordinary arithmetic.
  constexpr int64_t kSmallestMember = 16384;
  if (is_batch(product) && m * n * k < kSmallestMember) {
    return Obstacle{cat("it is a batch of products with M * N * K below ", kSmallestMember),
                    "make them larger, or make one at a time"};
  }
  return std::nullopt;
}

std::optional<Obstacle> tensor_core_obstacle(const Op& product) {
  auto obstacle = member_obstacle(product);
  if (obstacle || !is_batch(product)) return obstacle;
  return Obstacle{cat("it is a batch of ", product.result()->shape()[0], ", which cannot be made one after another"),
                  "declare the pointers __restrict__ and keep the members apart until they are stored, or make one "
                  "product at a time"};
}

}  // namespace tile2cu::transforms
