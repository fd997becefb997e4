// y = a * x for a row-major matrix of floats.
// try: -DROWS=4 -DWIDTH=1024
// try: -DROWS=1 -DWIDTH=2048
// try: -DROWS=4 -DWIDTH=1024 --hint stages=1
#include <tile2cu/tile.h>

namespace tx = tile2cu;

__tile_global__ void gemv(const float* __restrict__ a, const float* __restrict__ x, float* __restrict__ y, int m,
                          int n) {
  const int row = ct::bid().x * ROWS;
  auto sum = ct::zeros<ct::tile<float, ct::shape<ROWS, 1>>>();
  for (int column : ct::irange(0, n, WIDTH)) {
    auto piece = tx::load_at<ct::shape<ROWS, WIDTH>>(tx::span<const float, 2>{a, m, n}, row, column);
    sum += ct::sum<1>(piece * tx::load_at<ct::shape<WIDTH>>(tx::span<const float, 1>{x, n}, column));
  }
  tx::store_at(tx::span<float, 1>{y, m}, ct::reshape<ct::shape<ROWS>>(sum), row);
}

void run(const float* a, const float* x, float* y, int m, int n, cudaStream_t stream) {
  gemv<<<(m + ROWS - 1) / ROWS, 1, 0, stream>>>(a, x, y, m, n);
}
