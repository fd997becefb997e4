// Kernels whose work can be counted by hand.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>
namespace ct = cuda::tiles;
namespace tx = tile2cu;
template <int Rows, int Columns, class T>
__tile__ auto tiles(T* data, int n) {
  return ct::partition_view{ct::tensor_span{data, ct::extents{n, n}}, ct::shape<Rows, Columns>{}};
}
__tile_global__ void matmul(const __half* __restrict__ a, const __half* __restrict__ b, float* __restrict__ c, int n) {
  auto sum = ct::zeros<ct::tile<float, ct::shape<128, 256>>>();
  for (int k : ct::irange(0, n / 64))
    sum = ct::mma(tiles<128, 64>(a, n).load(ct::bid().x, k), tiles<64, 256>(b, n).load(k, ct::bid().y), sum);
  tiles<128, 256>(c, n).store(sum, ct::bid().x, ct::bid().y);
}
__tile_global__ void scale(const float* __restrict__ in, float* __restrict__ out, int n) {
  tiles<8, 128>(out, n).store(tiles<8, 128>(in, n).load(ct::bid().x, ct::bid().y) * 2.0f, ct::bid().x, ct::bid().y);
}
__tile_global__ void polynomial(const double* __restrict__ in, double* __restrict__ out, int n, int depth) {
  ct::tile<double, ct::shape<2, 64>> weights[36];
#pragma unroll
  for (int t = 0; t < 36; ++t) weights[t] = tiles<2, 64>(in, n).load(t, ct::bid().x);
  for (int k = 0; k < depth; ++k) {
    auto x = tiles<2, 64>(in, n).load(36 + k, ct::bid().x), sum = weights[0];
#pragma unroll
    for (int t = 1; t < 36; ++t) sum = sum * x + weights[t];
    tiles<2, 64>(out, n).store(sum, k, ct::bid().x);
  }
}
