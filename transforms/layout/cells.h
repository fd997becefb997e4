// Layouts for interleaved data. A *cell* is what a tile's short axes span: the channels of a pixel, the bytes of two
// packed pixels, or the sites of a Bayer pattern.
#pragma once

#include "transforms/analysis/assumptions.h"
#include "transforms/cost/work.h"

namespace tile2cu::transforms {

/// No axis of a cell is longer.
constexpr int64_t kLongestCellAxis = 8;

/// Whether rows of shape `coarse` are cut into cells in `fine`, as 16 x 768 is in 16 x 256 x 3.
bool splits_into_cells(const Shape& coarse, const Shape& fine);

/// Whether a cell is just the last axis, of a length that any vector holds whole.
bool fits_vectors(const Shape& shape);

/// The layouts in which each thread holds runs of 1, 2, 4... whole cells, in multiples of `elements` if it can.
llvm::SmallVector<Layout> cell_layouts(const Type& type, int warps, int64_t elements);

/// A coalesced layout without padding, for rows of pixels whose length has a small odd factor.
std::optional<Layout> unpadded_layout(const Op& access, int warps, Assumptions& facts);

/// The same threads, with the registers renumbered so that a thread's neighbours along `axis` form one run. As it is if
/// the axis is -1, or if the run must be short and would be too long for an access to global memory.
Layout with_longest_run(const Layout& layout, int axis, Element element, bool must_be_short = true);

/// A store whose lanes first trade elements within their warp, so that each instruction writes whole sectors.
struct RegroupedStore {
  Layout layout;
  /// With that of the trade.
  Work work;
};
/// For a store of whole cells that arrive in `layout`; none unless it is cheaper than the store as it is.
std::optional<RegroupedStore> regrouped_store(const Kernel& kernel, const Op& store, const Layout& layout,
                                              Assumptions& facts);

}  // namespace tile2cu::transforms
