// c[m, n] = a[m, k] * b[n, k]^T in fp8. a has a scale for each 1 x 128 elements, stored as [k / 128, m], and b one for
// each 128 x 128, stored as [n / 128, k / 128].
// try: -DTM=128
// try: -DTM=256
// try: -DTM=192
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

using fp8 = __nv_fp8_e4m3;
constexpr int TN = 128, TK = 128;

__tile_global__ void matmul(const fp8* __restrict__ a, const fp8* __restrict__ b, const float* __restrict__ a_scales,
                            const float* __restrict__ b_scales, bf16* __restrict__ c, int m, int n, int k) {
  const int row = ct::bid().x * TM, j = ct::bid().y, steps = ct::ceildiv(k, TK);
  auto acc = ct::zeros<ct::tile<float, ct::shape<TM, TN>>>();
  for (int step : ct::irange(0, steps)) {
    auto a_tile = tx::load_at<ct::shape<TM, TK>>(tx::span<const fp8, 2>{a, m, k}, row, step * TK);
    auto b_tile = tx::load_at<ct::shape<TN, TK>>(tx::span<const fp8, 2>{b, n, k}, j * TN, step * TK);
    auto scale = tx::load_at<ct::shape<1, TM>>(tx::span<const float, 2>{a_scales, steps, m}, step, row) *
                 b_scales[j * steps + step];
    acc += ct::mma(a_tile, ct::transpose(b_tile), ct::zeros<decltype(acc)>()) * ct::transpose(scale);
  }
  tx::store_at(tx::span<bf16, 2>{c, m, n}, ct::element_cast<bf16>(acc), row, j * TN);
}

void run(const fp8* a, const fp8* b, const float* a_scales, const float* b_scales, bf16* c, int m, int n, int k,
         cudaStream_t stream) {
  matmul<<<dim3((m + TM - 1) / TM, (n + TN - 1) / TN), 1, 0, stream>>>(a, b, a_scales, b_scales, c, m, n, k);
}
