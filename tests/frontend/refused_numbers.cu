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

template <class E>
__tile__ auto places(E* data) {
  return data + tile2cu::arange<8>();
}

__tile_global__ void too_large(uint8_t* p) {
  ct::store(places(p), 256 - ct::load(places(p)));  // error: 256 does not fit
}

__tile_global__ void too_small(int8_t* p) {
  ct::store(places(p), -129);  // error: -129 does not fit
}

__tile_global__ void negative(unsigned* p) {
  ct::store_masked(places(p), 0, ct::load(places(p)) > -1);  // error: -1 does not fit
}

__tile_global__ void huge(long long* p) {
  ct::store(places(p), ct::load(places(p)) + ~0ULL);  // error: 18446744073709551615 does not fit
}

__tile_global__ void wide_mask(uint8_t* p) {
  ct::store(places(p), ct::load(places(p)) & ~0x100);  // error: -257 does not fit
}

__tile_global__ void variable(uint8_t* p, int n) {
  ct::store(places(p), ct::min(ct::load(places(p)), n));  // error: is no constant
}

__tile_global__ void variable_bound(int* p, unsigned n) {
  ct::store_masked(places(p), 0, ct::load(places(p)) < n);  // error: is no constant
}
