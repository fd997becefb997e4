// The layout that each tile would best have, spread from the operations that care most.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "transforms/analysis/assumptions.h"

namespace tile2cu::transforms {

using WantedLayouts = llvm::DenseMap<const Value*, Layout>;

/// Covers every tile that is not recomputed. Matrix products choose first, then windows, then accesses from the largest
/// down. Each choice spreads as far as operations carry it for free, and stops at tiles that have a layout already.
WantedLayouts infer_layouts(const Kernel& kernel, Assumptions& facts);

/// Whether `value` is a tile that lives in registers or shared memory.
inline bool needs_layout(const Value* value) {
  return value && !value->type.is_scalar() && value->storage != Storage::Rematerialized;
}

/// The layout that a `Reshape`, `Permute`, `Window` or `Assume` makes of its operand's, if no element has to move.
std::optional<Layout> layout_after(const Op& view, const Layout& operand);
/// The layout of an operand of a `Concatenate` whose result has the layout `whole`, if no element has to move.
std::optional<Layout> layout_of_joined_part(const Op& join, const Value& part, const Layout& whole);

}  // namespace tile2cu::transforms
