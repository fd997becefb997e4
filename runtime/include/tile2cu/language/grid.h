// The block's place in the grid.
#pragma once

#include <vector_types.h>

#include "tile2cu/language/primitives.h"

#ifndef __TILE2CU_PARSING__
#include "tile2cu/language/reference/grid.h"
#endif

namespace cuda::tiles {

/// The block's place in the grid, and the size of the grid. Each has `x`, `y` and `z`.
/// \code for (int row = ct::bid().x; row < n; row += ct::num_blocks().x) data[row] = 0; \endcode
TILE2CU_FUNCTION inline uint3 bid() { return {detail::block_id<0>(), detail::block_id<1>(), detail::block_id<2>()}; }

TILE2CU_FUNCTION inline dim3 num_blocks() {
  return {detail::block_count<0>(), detail::block_count<1>(), detail::block_count<2>()};
}

}  // namespace cuda::tiles
