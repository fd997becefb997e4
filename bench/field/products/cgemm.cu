// c[m, n] = a[m, k] * b[k, n] for complex floats, whose real and imaginary parts are neighbours in memory.
// try: -DTM=128 -DTN=64 -DTK=16
// try: -DTM=64 -DTN=64 -DTK=16 --hint num_worker_warps_per_cta=4 --hint stages=3
// try: -DTM=128 -DTN=64 -DTK=8 --hint num_worker_warps_per_cta=8 --hint stages=3
// try: -DTM=64 -DTN=64 -DTK=16 --hint num_worker_warps_per_cta=4 --hint stages=2 --hint warp_specialize=0
// try: -DTM=64 -DTN=128 -DTK=16 --hint num_worker_warps_per_cta=4 --hint stages=2 --hint warp_specialize=0
#include <tile2cu/tile.h>

namespace tx = tile2cu;

template <int Rows, int Columns>
struct Complex {
  ct::tile<float, ct::shape<Rows, Columns>> re, im;
};

template <int Rows, int Columns>
__tile__ Complex<Rows, Columns> load_complex(tx::span<const float, 2> matrix, int row, int column) {
  auto pairs = tx::load_at<ct::shape<Rows, 2 * Columns>>(matrix, row, 2 * column);
  return {tx::window<ct::shape<Rows, Columns>, ct::shape<1, 2>>(pairs, 0, 0),
          tx::window<ct::shape<Rows, Columns>, ct::shape<1, 2>>(pairs, 0, 1)};
}

__tile_global__ void cgemm(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int m,
                           int n, int k) {
  const int row = ct::bid().x * TM, column = ct::bid().y * TN;
  auto re = ct::zeros<ct::tile<float, ct::shape<TM, TN>>>(), im = re;
  for (int inner : ct::irange(0, k, TK)) {
    auto x = load_complex<TM, TK>({a, m, 2 * k}, row, inner);
    auto y = load_complex<TK, TN>({b, k, 2 * n}, inner, column);
    re = ct::mma(-x.im, y.im, ct::mma(x.re, y.re, re));
    im = ct::mma(x.im, y.re, ct::mma(x.re, y.im, im));
  }
  auto pairs = ct::cat<2>(ct::reshape<ct::shape<TM, TN, 1>>(re), ct::reshape<ct::shape<TM, TN, 1>>(im));
  tx::store_at(tx::span<float, 2>{c, m, 2 * n}, ct::reshape<ct::shape<TM, 2 * TN>>(pairs), row, 2 * column);
}

void run(const float* a, const float* b, float* c, int m, int n, int k, cudaStream_t stream) {
  cgemm<<<dim3((m + TM - 1) / TM, (n + TN - 1) / TN), 1, 0, stream>>>(a, b, c, m, n, k);
}
