// Causal grouped-query attention over sequences that are packed end to end. Arrays are [tokens, heads, 128], and
// sequence s has the tokens from starts[s] up to starts[s + 1].
// try: -DTM=128 -DTN=128
// try: -DTM=128 -DTN=64
// try: -DTM=64 -DTN=64
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

constexpr int D = 128;
using Column = ct::tile<float, ct::shape<TM, 1>>;

__tile_global__ void attention(const bf16* __restrict__ q, const bf16* __restrict__ k, const bf16* __restrict__ v,
                               const int* __restrict__ starts, bf16* __restrict__ out, int heads, int kv_heads) {
  const int head = ct::bid().x, kv_head = head / (heads / kv_heads), sequence = ct::bid().z;
  const int start = starts[sequence], end = starts[sequence + 1];
  const int first = start + (ct::num_blocks().y - 1 - ct::bid().y) * TM;
  if (first >= end) return;
  // The spans end with the sequence, so that no tile sees the next one.
  const tx::span<const bf16, 2> all_keys{k, end, kv_heads * D}, all_values{v, end, kv_heads * D};
  const float scale = 1.442695041f * ct::rsqrt(float(D));

  auto queries = tx::load_at<ct::shape<TM, D>>(tx::span<const bf16, 2>{q, end, heads * D}, first, head * D);
  auto peak = ct::full<Column>(-INFINITY), total = ct::zeros<Column>();
  auto acc = ct::zeros<ct::tile<float, ct::shape<TM, D>>>();
  for (int key : ct::irange(start, ct::min(end, first + TM), TN)) {
    auto keys = tx::load_at<ct::shape<TN, D>>(all_keys, key, kv_head * D);
    auto values = tx::load_at<ct::shape<TN, D>>(all_values, key, kv_head * D);
    auto scores = ct::matmul(queries, ct::transpose(keys)) * scale;
    scores = ct::select(tx::arange<TN, 1, 2>(key) <= tx::arange<TM, 0, 2>(first), scores, -INFINITY);
    auto new_peak = ct::max(peak, ct::reduce_max<1>(scores));
    auto weights = ct::exp2(scores - new_peak);
    auto decay = ct::exp2(peak - new_peak);
    total = total * decay + ct::sum<1>(weights);
    acc = ct::mma(ct::element_cast<bf16>(weights), values, acc * decay);
    peak = new_peak;
  }
  tx::store_at(tx::span<bf16, 2>{out, end, heads * D}, ct::element_cast<bf16>(acc / total), first, head * D);
}

void run(const bf16* q, const bf16* k, const bf16* v, const int* starts, bf16* out, int sequences, int longest,
         int heads, int kv_heads, cudaStream_t stream) {
  attention<<<dim3(heads, (longest + TM - 1) / TM, sequences), 1, 0, stream>>>(q, k, v, starts, out, heads, kv_heads);
}
