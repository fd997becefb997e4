// What the schedule and the code of a `Sort` must agree on.
#pragma once

#include "ir/op.h"

namespace tile2cu::ir {

/// Whether it is stable, and has the positions as a second result. It then reads its operand from shared memory.
inline bool gives_positions(const Op& sort) { return sort.result_count() == 2; }

/// The largest few of a line lie in the few groups of neighbours with the largest maxima. So a network with fewer
/// places than the line has elements selects among groups, then among the parts of the chosen ones, and so on.
struct SelectionRounds {
  /// The length of a group in the first round, and the parts into which a chosen group is cut: powers of two.
  int64_t first_length, parts;
  /// The last round has groups of one element.
  int rounds;
};
SelectionRounds selection_rounds_of(int64_t length, int64_t places, int64_t kept);

/// The unsigned integers that make up one key of the network, with its position if it has one.
llvm::SmallVector<Element, 2> key_parts(const Op& sort);

/// Of the layout of a `Merge`: the lanes that share a line. Their extent is 1 if a thread has it all.
Digit lanes_of_line(const Layout& layout, int axis);
/// The layout of its list and its results: each of those lanes has a run of neighbours.
Layout list_layout(const Op& merge);

}  // namespace tile2cu::ir
