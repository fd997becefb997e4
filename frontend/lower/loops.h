// Chooses the form of a loop once its body is known.
#pragma once

#include <string>
#include <vector>

#include "ir/builder.h"
#include "ir/kernel.h"

namespace tile2cu::frontend {

struct CarriedValue {
  ir::Value* initial;
  /// Null if the body does not read it.
  ir::Value* argument;
  ir::Value* next;
  std::string name;
};

struct Counter {
  ir::Value* first = nullptr;
  ir::Value* end = nullptr;
  ir::Value* step = nullptr;
  /// The value that stands for the index in the body.
  ir::Value* index = nullptr;
};

struct LoopDraft {
  const ir::Kernel* kernel = nullptr;
  /// The last operation of its block. Its region is the body, without a `Yield`.
  ir::Op* op = nullptr;
  std::vector<CarriedValue> carried;
  ir::LoopHints hints;
  /// Whether the body runs at all, and whether it runs once more, leaving `range` aside.
  ir::Value* entered = nullptr;
  ir::Value* again = nullptr;
  /// Whether a break or a return has ended the iteration.
  ir::Value* stopped = nullptr;
  /// Of a loop over an `irange`.
  Counter range;

  /// The condition of a `for` or `while`, evaluated once more at the top of the body, in the first region of `probe`.
  /// The condition is null if it assigns a variable or if anything else ends the loop.
  ir::Op* probe = nullptr;
  ir::Value* condition = nullptr;
};

/// Replaces the draft by a `For` if it counts, and by a `Loop` otherwise. Gives the carried values after the loop.
ir::Values finish_loop(LoopDraft& draft);

}  // namespace tile2cu::frontend
