// Pairs of kernels that do the same work.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using In = const float* __restrict__;
using Out = float* __restrict__;
using S = ct::shape<64, 64>;

__tile__ auto rows(auto* data, int n) { return ct::tensor_span{data, ct::extents{n, n}}; }

// The transposed operand is loaded first, then last. One conversion is enough for either.
__tile_global__ void transposed_first(In a, In b, In c, In d, Out out, int n) {
  const int y = ct::bid().y * 64, x = ct::bid().x * 64;
  auto t = ct::transpose(tx::load_at<S>(rows(a, n), x, y));
  auto u = tx::load_at<S>(rows(b, n), y, x), v = tx::load_at<S>(rows(c, n), y, x), w = tx::load_at<S>(rows(d, n), y, x);
  tx::store_at(rows(out, n), t + u * v + w, y, x);
}

__tile_global__ void transposed_last(In a, In b, In c, In d, Out out, int n) {
  const int y = ct::bid().y * 64, x = ct::bid().x * 64;
  auto u = tx::load_at<S>(rows(b, n), y, x), v = tx::load_at<S>(rows(c, n), y, x), w = tx::load_at<S>(rows(d, n), y, x);
  auto t = ct::transpose(tx::load_at<S>(rows(a, n), x, y));
  tx::store_at(rows(out, n), t + u * v + w, y, x);
}

// A sum over a loop, alone and after a small product that has nothing to do with it.
template <bool WithProduct>
__tile__ void column_sums(const float* a, const __half* h, float* out, float* small, int n) {
  if constexpr (WithProduct) {
    auto m = ct::load(h + ct::iota<ct::tile<int, ct::shape<64, 64>>>());
    ct::store(small + ct::iota<ct::tile<int, ct::shape<64, 64>>>(), ct::mma(m, m, ct::zeros<ct::tile<float, S>>()));
  }
  auto sum = ct::zeros<ct::tile<float, S>>();
  for (int y : ct::irange(0, n, 64)) sum += tx::load_at<S>(rows(a, n), y, ct::bid().x * 64);
  tx::store_at(rows(out, n), sum, 0, ct::bid().x * 64);
}

__tile_global__ void sums_alone(In a, Out out, int n) { column_sums<false>(a, nullptr, out, nullptr, n); }

__tile_global__ void sums_after_product(In a, const __half* __restrict__ h, Out out, Out small, int n) {
  column_sums<true>(a, h, out, small, n);
}

// Halving by `/ 2` and by `* 0.5f` gives the same bits.
__tile_global__ void divides(In in, Out out) {
  auto at = tx::arange<4096>(ct::bid().x * 4096);
  ct::store(out + at, ct::load(in + at) / 2);
}

__tile_global__ void multiplies(In in, Out out) {
  auto at = tx::arange<4096>(ct::bid().x * 4096);
  ct::store(out + at, ct::load(in + at) * 0.5f);
}
