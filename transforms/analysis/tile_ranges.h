// The ranges of the elements of integer tiles. Unlike `ScalarAnalysis`, it follows a counted loop trip by trip, so it
// knows that a sum of 25 pixels is at most 25 * 255, and what the weights from a table add up to.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "ir/analysis/scalars.h"

namespace tile2cu::transforms {

class TileRanges {
 public:
  explicit TileRanges(const ir::Block& body) { visit(body); }

  /// Of an integer tile or scalar, whenever it is computed. Any other value has the range of its bits.
  ir::Range of(const ir::Value* value);
  /// Of an `Elementwise`, as if its type were wide enough.
  ir::Range unwrapped(const ir::Op& op);

 private:
  void visit(const ir::Block& block);
  void visit_loop(ir::Op& loop);
  ir::Range derive(const ir::Value* value);
  ir::Range latest(const ir::Value* value);
  /// The value of a scalar in the present trip, if that is known.
  std::optional<int64_t> present_number(const ir::Op& op);
  void follow_scalar(const ir::Op& op);
  void record(const ir::Value* value, const ir::Range& range);

  ir::ScalarAnalysis scalars_;
  /// In the trip that is being followed, and in all so far.
  llvm::DenseMap<const ir::Value*, ir::Range> latest_, overall_;
  /// Operations that may still be visited for the sake of loops.
  int64_t budget_ = 100'000;
};

}  // namespace tile2cu::transforms
