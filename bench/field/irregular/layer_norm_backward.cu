// The gradients of a layer norm with rows of at most WIDTH. BLOCKS blocks walk the rows, each with its own sums for the
// gain and the bias, which a second kernel adds up.
// try: -DWIDTH=4096 -DBLOCKS=264
// try: -DWIDTH=4096 -DBLOCKS=264 --hint num_worker_warps_per_cta=8 --hint stages=4
// try: -DWIDTH=4096 -DBLOCKS=132 --hint num_worker_warps_per_cta=16 --hint stages=6
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

using Row = ct::shape<1, WIDTH>;

__tile_global__ void row_gradients(const bf16* __restrict__ x, const bf16* __restrict__ dy,
                                   const bf16* __restrict__ gain, const float* __restrict__ means,
                                   const float* __restrict__ inverse_deviations, bf16* __restrict__ dx,
                                   float* __restrict__ partial, int rows, int n) {
  const int block = ct::bid().x;
  auto load = [&](const bf16* data, int count, int row) {
    return ct::element_cast<float>(tx::load_at<Row>(tx::span<const bf16, 2>{data, count, n}, row, 0));
  };
  auto gains = load(gain, 1, 0);
  auto dgain = ct::zeros<ct::tile<float, Row>>(), dbias = dgain;
  for (int row : ct::irange(block, rows, BLOCKS)) {
    auto normed = (load(x, rows, row) - means[row]) * inverse_deviations[row];
    auto given = load(dy, rows, row), scaled = given * gains;
    auto result = scaled - (normed * ct::sum(normed * scaled) + ct::sum(scaled)) * (1.0f / float(n));
    tx::store_at(tx::span<bf16, 2>{dx, rows, n}, ct::element_cast<bf16>(result * inverse_deviations[row]), row, 0);
    dgain += given * normed;
    dbias += given;
  }
  tx::store_at(tx::span<float, 3>{partial, 2, BLOCKS, n}, dgain, 0, block, 0);
  tx::store_at(tx::span<float, 3>{partial, 2, BLOCKS, n}, dbias, 1, block, 0);
}

__tile_global__ void add_up(const float* __restrict__ partial, bf16* __restrict__ dgain, bf16* __restrict__ dbias,
                            int n) {
  const int column = ct::bid().x * 32, which = ct::bid().y;
  auto parts = tx::load_at<ct::shape<BLOCKS, 32>>(tx::span<const float, 3>{partial, 2, BLOCKS, n}, which, 0, column);
  tx::store_at(tx::span<bf16, 2>{which ? dbias : dgain, 1, n}, ct::element_cast<bf16>(ct::sum<0>(parts)), 0, column);
}

void run(const bf16* x, const bf16* dy, const bf16* gain, const float* means, const float* inverse_deviations,
         float* partial, bf16* dx, bf16* dgain, bf16* dbias, int rows, int n, cudaStream_t stream) {
  row_gradients<<<BLOCKS, 1, 0, stream>>>(x, dy, gain, means, inverse_deviations, dx, partial, rows, n);
  add_up<<<dim3((n + 31) / 32, 2), 1, 0, stream>>>(partial, dgain, dbias, n);
}
