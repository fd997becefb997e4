// The first half of a mixture-of-experts layer: out[r] = silu(x[token[r]] * gate^T) * (x[token[r]] * up^T). Rows are
// sorted by expert, weights are [experts, 2 n, k], and `tiles` has (expert, first row, end row) for each 128 rows.
// try: -DTN=128 -DTK=64
// try: -DTN=64 -DTK=64
// try: -DTN=128 -DTK=64 --hint warp_specialize=true --hint persistent=true
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

constexpr int TM = 128;

__tile_global__ void experts_up(const bf16* __restrict__ x, const bf16* __restrict__ w, const int* __restrict__ token,
                                const int* __restrict__ tiles, bf16* __restrict__ out, int tokens, int experts, int n,
                                int k) {
  const int column = ct::bid().x * TN, tile = ct::bid().y;
  const int expert = tiles[3 * tile], first = tiles[3 * tile + 1], end = tiles[3 * tile + 2];
  const tx::span<const bf16, 3> weights{w, 2 * experts, n, k};
  auto source = tx::load_at_or<ct::shape<TM, 1>>(tx::span<const int, 2>{token, end, 1}, -1, first, 0);
  auto gate = ct::zeros<ct::tile<float, ct::shape<TM, TN>>>(), up = gate;
  for (int p : ct::irange(0, k, TK)) {
    auto rows = tx::load_gather(tx::span<const bf16, 2>{x, tokens, k}, source, tx::arange<TK, 1, 2>(p));
    gate = ct::mma(rows, ct::transpose(tx::load_at<ct::shape<TN, TK>>(weights, 2 * expert, column, p)), gate);
    up = ct::mma(rows, ct::transpose(tx::load_at<ct::shape<TN, TK>>(weights, 2 * expert + 1, column, p)), up);
  }
  tx::store_at(tx::span<bf16, 2>{out, end, n}, ct::element_cast<bf16>(gate / (1.0f + ct::exp(-gate)) * up), first,
               column);
}

void run(const bf16* x, const bf16* w, const int* token, const int* tiles, bf16* out, int tile_count, int tokens,
         int experts, int n, int k, cudaStream_t stream) {
  experts_up<<<dim3((n + TN - 1) / TN, tile_count), 1, 0, stream>>>(x, w, token, tiles, out, tokens, experts, n, k);
}
