// Numbers that would silently become others.
#include <tile2cu/tile.h>

__tile_global__ void zero_step(int* out, int n) {
  for (int i : ct::irange(0, n, 0)) out[i] = 0;  // error: the step of irange must not be zero
}

__tile_global__ void unsigned_range_down(int* out, unsigned n) {
  for (auto i : ct::irange(n - 1, -1, -1)) out[i] = 0;  // error: cast them all to a signed type
}

__tile_global__ void negative_extent(int* out) {
  *out = ct::extents{-8, 1}.extent(0);  // error: for a negative stride, write ct::strides
}

__tile_global__ void negative_unsigned_stride(int* out) {
  *out = ct::strides<unsigned, ct::dynamic_stride>{-1}.stride(0);  // error: a negative number does not fit
}
