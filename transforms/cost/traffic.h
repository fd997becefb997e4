// What accesses cost: instructions, wavefronts of L1, sectors of L2, and the bytes that no other block brings there.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "ir/access.h"
#include "transforms/cost/cycles.h"
#include "transforms/plan.h"

namespace tile2cu::transforms {

class Traffic {
 public:
  explicit Traffic(const Kernel& kernel);

  Demand of(const Op& access, int warps) const;
  bool depends_on_data(const Value* value) const { return origins_.lookup(value).is_data; }

 private:
  struct Origin {
    /// A bit for each coordinate of the block that it follows from: an axis of the grid, or a digit cut out of one.
    uint64_t coordinates = 0;
    bool is_data = false;

    void add(const Origin& other) {
      coordinates |= other.coordinates;
      is_data |= other.is_data;
    }
  };

  void trace(Op& op);
  Origin address_of(const Access& access) const;
  /// Whether it lacks a coordinate that tells blocks apart, so that other blocks read the same elements.
  bool is_common(const Op& load) const;

  llvm::DenseMap<const Value*, Origin> origins_;
  int digits_ = 0, most_stored_ = 0;
  bool multiplies_ = false;
  /// The coordinates of all loads of a role.
  llvm::DenseMap<const Op*, uint64_t> loaded_;
};

}  // namespace tile2cu::transforms
