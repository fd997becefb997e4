// The meaning of the grid's primitives. Host code is the only block of its grid.
#pragma once

#include <vector_types.h>

#include "tile2cu/language/primitives.h"

namespace cuda::tiles::detail {

template <int Axis>
TILE2CU_FUNCTION unsigned block_id() {
#if defined(TILE2CU_ON_CPU) || defined(__CUDA_ARCH__)
  return detail::nth<Axis>(blockIdx.x, blockIdx.y, blockIdx.z);
#else
  return 0;
#endif
}

template <int Axis>
TILE2CU_FUNCTION unsigned block_count() {
#if defined(TILE2CU_ON_CPU) || defined(__CUDA_ARCH__)
  return detail::nth<Axis>(gridDim.x, gridDim.y, gridDim.z);
#else
  return 1;
#endif
}

}  // namespace cuda::tiles::detail
