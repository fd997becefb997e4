// One decoding step of multi-head latent attention. All heads share a paged cache [pages, 64, 512 + 64]; its whole
// rows are the keys, and their first 512 columns the values.
// try: -DTM=64 -DTN=64
// try: -DTM=64 -DTN=64 --hint num_worker_warps_per_cta=8 --hint stages=2
// try: -DTM=64 -DTN=32 --hint num_worker_warps_per_cta=8
// try: -DTM=32 -DTN=64 --hint num_worker_warps_per_cta=8
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

constexpr int LATENT = 512, ROPE = 64, PAGE = 64;
using Column = ct::tile<float, ct::shape<TM, 1>>;

__tile_global__ void attend(const bf16* __restrict__ q, const bf16* __restrict__ kv, const int* __restrict__ table,
                            const int* __restrict__ lengths, bf16* __restrict__ out, int batch, int heads, int pages,
                            int table_width, float scale) {
  const int head = ct::bid().x * TM, sequence = ct::bid().y, length = lengths[sequence];
  const tx::span<const bf16, 3> queries{q, batch, heads, LATENT + ROPE}, cache{kv, pages, PAGE, LATENT + ROPE};
  auto q_latent = tx::load_at<ct::shape<TM, LATENT>>(queries, sequence, head, 0);
  auto q_rope = tx::load_at<ct::shape<TM, ROPE>>(queries, sequence, head, LATENT);
  auto peak = ct::full<Column>(-INFINITY), total = ct::zeros<Column>();
  auto acc = ct::zeros<ct::tile<float, ct::shape<TM, LATENT>>>();
  for (int first : ct::irange(0, length, TN)) {
    const int page = table[sequence * table_width + first / PAGE];
    auto latent = tx::load_at<ct::shape<TN, LATENT>>(cache, page, first % PAGE, 0);
    auto rope = tx::load_at<ct::shape<TN, ROPE>>(cache, page, first % PAGE, LATENT);
    auto scores =
        ct::mma(q_rope, ct::transpose(rope), ct::matmul(q_latent, ct::transpose(latent))) * (scale * 1.442695041f);
    scores = ct::select(tx::arange<TN, 1, 2>(first) < length, scores, -INFINITY);
    auto new_peak = ct::max(peak, ct::reduce_max<1>(scores));
    auto weights = ct::exp2(scores - new_peak);
    auto decay = ct::exp2(peak - new_peak);
    total = total * decay + ct::sum<1>(weights);
    acc = ct::mma(ct::element_cast<bf16>(weights), latent, acc * decay);
    peak = new_peak;
  }
  tx::store_at(tx::span<bf16, 3>{out, batch, heads, LATENT}, ct::element_cast<bf16>(acc / total), sequence, head, 0);
}

void run(const bf16* q, const bf16* kv, const int* table, const int* lengths, bf16* out, int batch, int heads,
         int pages, int table_width, float scale, cudaStream_t stream) {
  attend<<<dim3((heads + TM - 1) / TM, batch), 1, 0, stream>>>(q, kv, table, lengths, out, batch, heads, pages,
                                                               table_width, scale);
}
