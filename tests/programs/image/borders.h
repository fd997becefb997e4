// What lies beyond an image's borders, worked out on the host.
#pragma once

#include <tile2cu/tile.h>

#include <algorithm>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

inline unsigned tiles(int length, int tile) { return (length + tile - 1) / tile; }

/// The index that stands in for `i` on an axis of `length` elements; -1 if there is none.
inline int fold(int i, int length, tx::border border) {
  while (i < 0 || i >= length) {
    if (border == tx::border::zero) return -1;
    if (border == tx::border::clamp || length == 1) return std::clamp(i, 0, length - 1);
    if (border == tx::border::wrap) i += i < 0 ? length : -length;
    if (border == tx::border::symmetric) i = i < 0 ? -1 - i : 2 * length - 1 - i;
    if (border == tx::border::mirror) i = i < 0 ? -i : 2 * (length - 1) - i;
  }
  return i;
}
