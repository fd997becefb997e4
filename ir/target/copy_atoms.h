// The instructions that move tiles, beyond ordinary loads and stores.
#pragma once

#include <llvm/ADT/StringRef.h>

#include "ir/target/atoms.h"

namespace tile2cu::ir {

/// The rows that a warp moves with one ldmatrix or stmatrix of several matrices.
constexpr int64_t kWarpTileRows = 16;

struct CopyAtom {
  llvm::StringRef name;
  MemorySpace from, to;
  Issuer issuer = Issuer::Thread;
  Completion completion = Completion::AtOnce;
  /// The least that it moves from one place, which is also the alignment that it needs.
  int least_bytes = 16;
  /// One instruction moves a whole box, which a tensor map describes.
  bool moves_boxes = false;
  /// It can deliver to several blocks of a cluster at once.
  bool can_multicast = false;
  /// Of one that reaches registers: what a warp holds of its elements, which have that many bits.
  Layout fragment;
  int element_bits = 0;
};

}  // namespace tile2cu::ir
