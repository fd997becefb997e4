// Which tiles are paired, and along which axis. A minimum cut weighs the instructions that pairs save against those
// that pack and unpack them.
#pragma once

#include <llvm/ADT/MapVector.h>

#include "ir/kernel.h"
#include "transforms/pairs/recipes.h"

namespace tile2cu::transforms {

struct Pairing {
  ir::Layout layout;
  /// Of an `Elementwise`.
  std::optional<Recipe> recipe;
};

/// A loop's carried value is listed by its argument. The source of a paired view is paired too.
llvm::MapVector<ir::Value*, Pairing> choose_pairs(const ir::Kernel& kernel, TileRanges& ranges);

}  // namespace tile2cu::transforms
