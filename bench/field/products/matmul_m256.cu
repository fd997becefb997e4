// c[m, n] = a[m, k] * b[n, k]^T for a batch of 256 tokens, whose tiles do not fill the card. With SPLIT, the two blocks
// of a cluster each take half of k.
// try: -DTM=128 -DTN=128 -DSPLIT=0
// try: -DTM=128 -DTN=80 -DSPLIT=0
// try: -DTM=128 -DTN=160 -DSPLIT=1
// try: -DTM=128 -DTN=80 -DSPLIT=0 --hint num_cta_in_cga=2
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

constexpr int TK = 64, PARTS = SPLIT + 1;

#if SPLIT
[[tile2cu::cluster(2)]]
#endif
__tile_global__ void matmul(const bf16* __restrict__ a, const bf16* __restrict__ b, bf16* __restrict__ c, int m, int n,
                            int k) {
  const int part = ct::bid().x % PARTS, row = ct::bid().x / PARTS * TM, column = ct::bid().y * TN;
  const int share = ct::ceildiv(k, PARTS * TK) * TK;
  auto acc = ct::zeros<ct::tile<float, ct::shape<TM, TN>>>();
  for (int p : ct::irange(part * share, (part + 1) * share, TK)) {
    auto a_tile = tx::load_at<ct::shape<TM, TK>>(tx::span<const bf16, 2>{a, m, k}, row, p);
    auto b_tile = tx::load_at<ct::shape<TN, TK>>(tx::span<const bf16, 2>{b, n, k}, column, p);
    acc = ct::mma(a_tile, ct::transpose(b_tile), acc);
  }
#if SPLIT
  tx::shared<float, ct::shape<TM, TN>> sums;
  sums.store(acc);
  tx::cluster_sync();
  auto half = [&](int rank) {
    return tx::load_at<ct::shape<TM / 2, TN>>(tx::span<const float, 2>{sums.peer(rank), TM, TN}, part * TM / 2, 0);
  };
  tx::store_at(tx::span<bf16, 2>{c, m, n}, ct::element_cast<bf16>(half(0) + half(1)), row + part * TM / 2, column);
#else
  tx::store_at(tx::span<bf16, 2>{c, m, n}, ct::element_cast<bf16>(acc), row, column);
#endif
}

void run(const bf16* a, const bf16* b, bf16* c, int m, int n, int k, cudaStream_t stream) {
  matmul<<<dim3((m + TM - 1) / TM * PARTS, (n + TN - 1) / TN), 1, 0, stream>>>(a, b, c, m, n, k);
}
