// An array that is not aligned slows only its own accesses, in the same kernel.
#include <cuda_bf16.h>
#include <cuda_tile.h>

namespace ct = cuda::tiles;
using bf16 = __nv_bfloat16;

template <int Rows, int Columns, class T>
__tile__ auto tiles(T* matrix, int rows, int columns) {
  return ct::partition_view{ct::tensor_span{matrix, ct::extents{rows, columns}}, ct::shape<Rows, Columns>{}};
}

// has: void views_kernel( | load_if<8> | load_cut<8> | store<8> | store_cut<8> | gridDim.x <=
__tile_global__ void views(const bf16* __restrict__ x, bf16* __restrict__ y, int rows, int columns) {
  const int i = ct::bid().y, j = ct::bid().x;
  tiles<8, 256>(y, rows, columns).store_masked(-tiles<8, 256>(x, rows, columns).load_masked(i, j), i, j);
}

// has: void promised_kernel( | is_aligned(y, 16) | store_cut<4>
// lacks: is_aligned(x | load_cut
__tile_global__ void promised(const float* __restrict__ x, float* __restrict__ y) {
  const auto places = ct::iota<ct::tile<int, ct::shape<1024>>>();
  ct::store(y + places, 2.0f * ct::load(ct::assume_aligned<16>(x) + places));
}

__tile__ void multiply(const bf16* a, const bf16* b, const float* bias, bf16* c, int n, int k) {
  const int i = ct::bid().x, j = ct::bid().y;
  auto sum = ct::zeros<ct::tile<float, ct::shape<128, 256>>>();
  for (int step : ct::irange(0, ct::ceildiv(k, 64))) {
    sum = ct::mma(tiles<128, 64>(a, 4096, k).load_masked(i, step),
                  ct::transpose(tiles<256, 64>(b, n, k).load_masked(j, step)), sum);
  }
  sum = sum + tiles<1, 256>(bias, 1, n).load_masked(0, j);
  tiles<128, 256>(c, 4096, n).store_masked(ct::element_cast<bf16>(sum), i, j);
}

// has: 4 TMA stages | TMA stores | is_aligned(bias, 8) | is_aligned(c, 16) && n % 8 == 0 | = shared.c_bands[
__tile_global__ void any_width(const bf16* __restrict__ a, const bf16* __restrict__ b, const float* __restrict__ bias,
                               bf16* __restrict__ c, int n, int k) {
  multiply(a, b, bias, c, n, k);
}

// has: 4 TMA stages | = shared.c_bands[
// lacks: tma_store
__tile_global__ void odd_width(const bf16* __restrict__ a, const bf16* __restrict__ b, const float* __restrict__ bias,
                               bf16* __restrict__ c, int k) {
  multiply(a, b, bias, c, 4095, k);
}
