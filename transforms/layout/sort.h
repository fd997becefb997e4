// How the threads share a `Sort`, and what it needs in shared memory.
#pragma once

#include "transforms/passes.h"

namespace tile2cu::transforms {

/// A line, the elements along the axis, belongs to a power of two of adjacent threads.
struct SortLayouts {
  /// The keys that enter the network; which of a line's threads and registers has which does not matter to it. With
  /// fewer places than the line has elements, each stands for a group of them.
  Layout keys;
  /// Each thread ends up with a run of neighbours.
  Layout results;
};
SortLayouts sort_layouts(const Op& sort, int warps);

/// Whether the runs of a result are too long for neighbouring lanes to store them well.
bool has_long_runs(const Layout& results, const Op& sort);

/// The buffer from which a sort that gives positions reads its operand; `written_axis` is the cheapest to write along.
Buffer sorted_buffer(const Kernel& kernel, const Op& sort, int written_axis);
/// Whether it can read this shared tile instead.
bool can_sort_in_place(const Op& sort, const Value* shared);

/// For the new elements of a `Merge`: a line has as few lanes as leave none idle and still read whole sectors.
Layout merge_layout(const Type& type, int axis, int warps);
/// Whether neighbouring lanes, or those of one digit, hold each line, and can hold a list of `kept` beside it.
bool can_merge(const Layout& layout, int axis, int64_t kept);

}  // namespace tile2cu::transforms
