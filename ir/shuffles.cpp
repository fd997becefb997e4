#include "ir/shuffles.h"

#include <llvm/ADT/STLExtras.h>

namespace tile2cu::ir {
namespace {

/// Takes the least significant `extent` values off a digit.
Digit take_lowest(Digit& digit, int64_t extent) {
  digit.extent /= extent;
  return {digit.owner, extent, std::exchange(digit.stride, digit.stride * extent)};
}

/// The warp's digits on an axis, each with what it counts for in the coordinate.
llvm::SmallVector<std::pair<Digit, int64_t>, 2> warp_digits(const Layout& layout, int axis) {
  llvm::SmallVector<std::pair<Digit, int64_t>, 2> found;
  int64_t weight = 1;
  for (const Digit& digit : layout.digits(axis)) {
    if (digit.owner == Owner::Warp) found.emplace_back(digit, weight);
    weight *= digit.extent;
  }
  return found;
}

}  // namespace

bool ShuffleRoutes::crosses_lanes() const {
  return llvm::any_of(
      routes, [](const Route& route) { return route.source.owner == Owner::Lane && route.target != route.source; });
}

int64_t ShuffleRoutes::choices() const {
  int64_t count = 1;
  for (const Route& route : routes) count *= route.is_choice() ? route.source.extent : 1;
  return count;
}

std::optional<ShuffleRoutes> shuffle_routes(const Layout& from, llvm::ArrayRef<int64_t> whole, const Layout& to,
                                            llvm::ArrayRef<int64_t> part) {
  ShuffleRoutes all;
  for (int axis = 0; axis < from.rank(); ++axis) {
    // The offset has to lie wholly above the result's digits.
    if (part[axis] != whole[axis] && to.extent(axis) != part[axis]) return std::nullopt;
    Layout::Digits targets = to.digits(axis);
    auto* target = targets.begin();
    int64_t weight = 1;
    for (Digit source : from.digits(axis)) {
      while (source.extent > 1) {
        Route route{.axis = axis, .weight = weight};
        int64_t extent = source.extent;
        if (target != targets.end()) {
          extent = std::min(extent, target->extent);
          if (source.extent % extent != 0 || target->extent % extent != 0) return std::nullopt;
          route.target = take_lowest(*target, extent);
          if (target->extent == 1) ++target;
        }
        route.source = take_lowest(source, extent);
        if (source.owner == Owner::Warp && route.target != route.source) return std::nullopt;
        all.routes.push_back(route);
        weight *= extent;
      }
    }
  }
  return all;
}

ShuffleRoutes shuffle_routes(const Op& shuffle) {
  const Value &tile = *shuffle.operand(0), &result = *shuffle.result();
  auto routes = shuffle_routes(tile.layout, tile.shape(), result.layout, result.shape());
  if (!routes) throw InternalError("a shuffle would have to cross warps", shuffle.location);
  return *routes;
}

bool stays_in_warps(const Layout& from, const Layout& to, int warps) {
  int64_t owners = 1;
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (warp_digits(from, axis) != warp_digits(to, axis)) return false;
    owners *= from.extent(axis, Owner::Warp);
  }
  return owners == warps;
}

}  // namespace tile2cu::ir
