// Windows of a tile at shifted offsets, and the halo tile that they read.
#pragma once

#include "ir/builder.h"
#include "transforms/analysis/assumptions.h"

namespace tile2cu::transforms {

/// A window with longer steps would use too little of the vectors that it reads.
constexpr int64_t kLongestStep = 4;

/// Whether `op` is a window that may overlap its neighbours, not one of a tile's equal parts.
bool is_shifted_window(const Op& op);
/// Such a window, or patches: what reads a tile from a buffer with rows of whole vectors.
inline bool reads_halo(const Op& op) { return op.is(OpKind::Patches) || is_shifted_window(op); }
/// Whether `op` is a window onto so small a part of a tile in registers that only the part goes to shared memory.
bool is_staged_alone(const Op& op);
/// Whether only shifted windows read the tile, so that it needs no registers.
bool is_halo(const Value* tile);

/// The loads of which one gives `tile`: its own, or one in each side of a branch. Empty if it is made otherwise.
llvm::SmallVector<Op*, 2> loads_of(const Value* tile);
/// The axis of `tile` that makes the columns when windows read it from shared memory.
int halo_axis(const Value* tile);

/// Gives each thread a compact patch, so that the windows that overlap in it can share their reads.
Layout window_layout(const Op& window, int warps);
/// The same for runs of neighbours along `axis`, with each thread's rows adjacent.
Layout patch_layout(Shape shape, int axis, int64_t run, int warps);
int64_t longest_run(Element element, const Shape& shape, int axis, int warps);
/// Of `Patches`, and of what is computed from them: each thread holds one index of the first axis.
Layout layout_of_patches(const Shape& shape, int warps);

/// The elements that a thread reads of a tile that is longer by `reach`, if it takes windows at all offsets.
int64_t reads_of_windows(const Layout& layout, const Shape& reach);
/// The elements that a thread reads, if windows at all offsets are taken along the axes where those are constants.
int64_t reads_of_window(const Op& window, const Layout& layout);

/// What rounds the rows of a load outward to whole vectors.
struct Margin {
  /// The elements before the load's own.
  Value* shift;
  int64_t length;
};
/// None if the rows are whole vectors already, or cannot be made so. A shift that is no constant goes before `load`.
std::optional<Margin> margin_for(Op& load, Builder& builder, Assumptions& facts);
/// A load of the same rows with their margins, next to `load`.
Op* widened(Op& load, const Margin& margin, int warps, Assumptions& facts);

}  // namespace tile2cu::transforms
