// Chains of windows: elementwise work that takes windows of what other such work has computed.
#pragma once

#include <vector>

#include "ir/op.h"
#include "transforms/plan.h"

namespace tile2cu::transforms {

/// A tile that a stage reads, whole, stretched, or through windows at fixed offsets.
struct StageInput {
  Value* tile;
  /// By how much it is longer than the windows; 0 without any.
  Shape reach;
  /// The stage of the chain that gives it, or -1.
  int producer = -1;
  /// It follows from its coordinates, and needs no memory.
  bool is_free = false;

  bool has_windows() const;
};

/// An elementwise operation, or a short loop of them.
struct ChainStage {
  Op* op;
  Shape shape;
  /// Issued for each element.
  double instructions = 0;
  llvm::SmallVector<StageInput, 3> inputs;
  /// For each result, the last stage that reads it. Beyond all stages if anything else does.
  llvm::SmallVector<int, 1> last_readers;
  /// The first stage to which it cannot be put off.
  int deadline = 0;
};

/// In the order of their block.
using Chain = std::vector<ChainStage>;

/// These are mostly computed two to a register.
inline bool is_narrow_integer(Element element) { return element.is_integer() && element.bytes() < 4; }

/// Of all blocks of the kernel.
std::vector<Chain> find_chains(const Kernel& kernel);

/// Whether `op` touches no memory, also within its loops and branches.
bool only_computes(const Op& op);
/// What a stage of this shape reads when it uses `operand`: the tile below its windows, if they have fixed offsets.
Value* source_of(Value* operand, const Op& stage, const Shape& shape);
/// The narrower loaded tile that `tile` is converted from, or else `tile`.
Value* stored_form(Value* tile);

}  // namespace tile2cu::transforms
