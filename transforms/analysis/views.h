// Where the elements of a chain of views lie in the tile at its bottom.
#pragma once

#include "ir/builder.h"
#include "transforms/passes.h"

namespace tile2cu::transforms {

/// The deepest tile of which `view` is a linear part: below windows, reshapes, permutations and changes of layout.
Value* bottom_of(Value* view);
/// The coordinates in `bottom`, with the offsets that are no constants taken as 0.
Shape coordinates_in(const Value* bottom, const Value* view, Shape at);
/// The offsets that the windows between the two add on one axis of `bottom`.
Values offsets_along(const Value* bottom, int axis, const Value* view);
/// `view` with `shared` in place of `bottom`.
Value* replay(Value* view, const Value* bottom, Value* shared, Builder& builder);

/// How the columns of a buffer run through a view of it.
struct Columns {
  /// -1 if they do not stay side by side.
  int axis = -1;
  /// Pieces of this length stay whole, given offsets that are multiples of it.
  int64_t piece = 1;
  /// No reshape has merged or split axes.
  bool is_box = true;
  /// The columns from one element to the next.
  int64_t step = 1;
};
Columns columns_of(const Value* shared);
/// Whether a read of `shared` shifts its vectors by an amount that is known only at run time.
bool is_displaced(const Value* shared, const SharedTransfer& transfer);

}  // namespace tile2cu::transforms
