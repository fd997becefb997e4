// The work of a load, a store or an atomic, from the addresses that a warp's lanes ask for together.
#pragma once

#include "transforms/cost/work.h"
#include "transforms/layout/vectors.h"
#include "transforms/plan.h"

namespace tile2cu::transforms {

class AccessPattern {
 public:
  /// An instruction can move up to `widest` neighbours as they lie.
  AccessPattern(const Op& access, int64_t widest, const Realignment& realignment);
  /// With the widest vectors that it could get.
  AccessPattern(const Op& access, Assumptions& facts)
      : AccessPattern(access, vector_limit(access, kVectorBytes, facts).width, realignment_of(access, facts)) {}

  /// If `warps` warps run it in `layout`.
  Work work(const Layout& layout, int warps) const;

 private:
  Work work_with(llvm::ArrayRef<int64_t> strides, const Layout& layout, int warps) const;

  const Op* access_;
  int axis_;
  int64_t widest_, bytes_;
  Realignment realignment_;
  bool is_shared_, is_guarded_, is_indirect_ = false;
  /// In bytes, for each axis of the tile. Those that are not known are taken to be long.
  Shape strides_;
  /// The same if neighbours of a gather or a scatter are neighbours in memory, and how likely that is.
  Shape near_strides_;
  double nearness_ = 0;
};

/// Of one call of the program's own CUDA in each lane. It is taken to work on words of an array in the tile's order.
Work work_near_elements(const Shape& shape, const Layout& layout);

/// Of an access that has its `Transfer`; not for TMA.
Work access_work(const Op& access, int warps);

}  // namespace tile2cu::transforms
