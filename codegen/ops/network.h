// A sorting network over the registers of a group of adjacent threads.
#pragma once

#include "codegen/frame.h"

namespace tile2cu::codegen {

struct Network {
  /// Each thread's keys, and their C++ type.
  Variable keys;
  std::string type;
  /// A power of two.
  int64_t threads = 1;
  /// All the keys of the group, or a power of two below that.
  int64_t kept = 1;
  /// For more than a warp: a buffer for each member of a key, and which threads write to them.
  llvm::SmallVector<const Buffer*, 2> exchange;
  Expr is_owner;

  /// The least `kept` keys end up in ascending order in the first `held` registers of `span` threads. Each further
  /// `span` threads of the group hold them again.
  int64_t held() const { return std::min(keys.size, kept); }
  int64_t span() const { return kept / held(); }
};

void write_network(Frame& frame, const Network& network);

}  // namespace tile2cu::codegen
