// The work of bringing a tile from one layout into another.
#pragma once

#include <optional>

#include "transforms/cost/work.h"
#include "transforms/plan.h"

namespace tile2cu::transforms {

/// Of `tile` by way of the best buffer, with the barriers.
Work trip_work(const Kernel& kernel, const Value& tile, const Layout& from, const Layout& to);
/// Of `tile`, or of `window` of it, within each warp; none if elements have to cross warps.
std::optional<Work> shuffle_work(const Value& tile, const Layout& from, const Layout& to, const Op* window = nullptr);
/// Of a `Shuffle`.
Work shuffle_work(const Op& shuffle);
/// The cheaper of the two ways; nothing if the same threads hold the tile in both layouts.
Work conversion_work(const Kernel& kernel, const Value& tile, const Layout& from, const Layout& to);

/// Of writing `tile` to a buffer from which views or gathers read it, with the barriers.
Work staging_work(const Kernel& kernel, const Value& tile, const Layout& from);
/// Of reading all of it back.
Work read_back_work(const Value& tile, const Layout& to);
/// Of reading the result of a `Window` or a `Reshape` from that buffer.
Work view_work(const Op& view, const Layout& to);
/// Of both, where all windows of a tile share the writing.
Work view_trip_work(const Kernel& kernel, const Op& view, const Layout& from, const Layout& to);

}  // namespace tile2cu::transforms
