// c[m, n] = a[m, k] * b[k, n] in true single precision.
// try: -DTM=128 -DTN=128 -DTK=16
// try: -DTM=128 -DTN=128 -DTK=16 --hint num_worker_warps_per_cta=8 --hint stages=3 --hint occupancy=2
// try: -DTM=128 -DTN=256 -DTK=16 --hint num_worker_warps_per_cta=8 --hint stages=4
#include <tile2cu/tile.h>

namespace tx = tile2cu;

__tile_global__ void sgemm(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int m,
                           int n, int k) {
  ct::partition_view a_tiles{ct::tensor_span{a, ct::extents{m, k}}, ct::shape<TM, TK>{}};
  ct::partition_view b_tiles{ct::tensor_span{b, ct::extents{k, n}}, ct::shape<TK, TN>{}};
  ct::partition_view c_tiles{ct::tensor_span{c, ct::extents{m, n}}, ct::shape<TM, TN>{}};
  const int i = ct::bid().x, j = ct::bid().y;
  auto sum = ct::zeros<ct::tile<float, ct::shape<TM, TN>>>();
  for (int step : ct::irange(0, ct::ceildiv(k, TK))) {
    sum = ct::mma(a_tiles.load_masked(i, step), b_tiles.load_masked(step, j), sum);
  }
  c_tiles.store_masked(sum, i, j);
}

void run(const float* a, const float* b, float* c, int m, int n, int k, cudaStream_t stream) {
  sgemm<<<dim3((m + TM - 1) / TM, (n + TN - 1) / TN), 1, 0, stream>>>(a, b, c, m, n, k);
}
