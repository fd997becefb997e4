// What the schedule and the code of a `Shuffle` must agree on.
#pragma once

#include "ir/op.h"

namespace tile2cu::ir {

/// A part of a digit of the source's layout, and where it gets its value.
struct Route {
  Digit source;
  int axis;
  /// What it counts for in the coordinate.
  int64_t weight;
  /// The like part of the result's layout. None above those, where the offset along the axis decides.
  std::optional<Digit> target;

  /// Threads want different registers, so that each is offered in turn.
  bool is_choice() const { return source.owner == Owner::Register && target && target->owner != Owner::Register; }
};

struct ShuffleRoutes {
  llvm::SmallVector<Route, 6> routes;

  /// Otherwise each thread has all that it needs.
  bool crosses_lanes() const;
  /// How many registers of the source may be the one that a register of the result wants.
  int64_t choices() const;
};

/// From a tile of shape `whole` to one of its equal parts, or all of it. None if elements have to cross warps, or if
/// the digits do not divide one another.
std::optional<ShuffleRoutes> shuffle_routes(const Layout& from, llvm::ArrayRef<int64_t> whole, const Layout& to,
                                            llvm::ArrayRef<int64_t> part);
ShuffleRoutes shuffle_routes(const Op& shuffle);

/// Whether each element belongs to one of `warps` warps alone, and to the same in both layouts.
bool stays_in_warps(const Layout& from, const Layout& to, int warps);

}  // namespace tile2cu::ir
