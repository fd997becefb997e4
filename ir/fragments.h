// How mma.sync and wgmma take a first operand from registers.
#pragma once

#include <llvm/Support/MathExtras.h>

#include "ir/layout.h"

namespace tile2cu::ir {

/// Each word holds neighbours along k. With 16 bits, this is the layout of an accumulator.
inline Layout operand_layout(const Type& type, int64_t row_warps) {
  const int64_t word = 4 / type.element.bytes(),
                blocks = llvm::divideCeilSigned(type.shape[0], kWarpTileRows * row_warps);
  return Layout(
      {{{Owner::Lane, 8, 4}, {Owner::Register, 2, 2}, {Owner::Warp, row_warps, 1}, {Owner::Register, blocks, 8}},
       {{Owner::Register, word, 1}, {Owner::Lane, 4, 1}, {Owner::Register, type.shape[1] / (4 * word), 4}}});
}

}  // namespace tile2cu::ir
