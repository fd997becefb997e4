// Which of the target's atoms suit a matrix product.
#pragma once

#include "transforms/remarks.h"

namespace tile2cu::transforms {

/// Of more than one product.
bool is_batch(const Op& product);

constexpr const char* kFastAccumulationHint = "fast_accumulation";
/// Whether tensor cores would lose more of this product's sum than of one of `kPartialSumTerms` terms.
bool is_long_fp8_sum(const Op& product);
/// The same, unless the kernel accepts that.
bool needs_partial_sums(const Kernel& kernel, const Op& product);

/// Whether the first operand of one product is computed from the result of another.
bool has_chained_products(llvm::ArrayRef<Op*> products);

/// The rows of the target's table that take the product's types and shape, the fastest first.
llvm::SmallVector<const MmaAtom*> atoms_for(const Kernel& kernel, const Op& product);
/// Whether tensor cores would take the product, or its members, if it had these lengths.
bool suits_tensor_cores(const Kernel& kernel, const Op& product, int64_t m, int64_t n, int64_t k);
/// What keeps a product from tensor cores, or each member of a batch if it were made on its own.
std::optional<Obstacle> member_obstacle(const Kernel& kernel, const Op& product);
/// The atom that a product gets on that many warps, and how they share it.
MmaAttributes best_mma(const Kernel& kernel, const Op& product, int warps);

}  // namespace tile2cu::transforms
