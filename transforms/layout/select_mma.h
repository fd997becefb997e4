// Which matrix products suit tensor cores.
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

/// What keeps a product from them, or each member of a batch if it were made on its own.
std::optional<Obstacle> member_obstacle(const Op& product);
std::optional<Obstacle> tensor_core_obstacle(const Op& product);

}  // namespace tile2cu::transforms
