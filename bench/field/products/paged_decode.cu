// One decoding step of grouped-query attention over a paged cache [pages, 16, kv heads, 128]. A sequence is split
// into pieces of PIECE keys, and a second kernel merges them.
// try: -DTM=16 -DTN=64 -DPIECE=512
// try: -DTM=16 -DTN=64 -DPIECE=512 --hint stages=2 --hint num_worker_warps_per_cta=4
// try: -DTM=8 -DTN=128 -DPIECE=1024 --hint stages=3
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

constexpr int D = 128, PAGE = 16;
using Column = ct::tile<float, ct::shape<TM, 1>>;

__tile_global__ void attend(const bf16* __restrict__ q, const bf16* __restrict__ k, const bf16* __restrict__ v,
                            const int* __restrict__ table, const int* __restrict__ lengths, float* __restrict__ partial,
                            float* __restrict__ log_totals, int batch, int kv_heads, int group, int pages,
                            int table_width) {
  const int head = ct::bid().x, piece = ct::bid().y, pieces = ct::num_blocks().y, sequence = ct::bid().z;
  const int start = piece * PIECE, end = ct::min(start + PIECE, lengths[sequence]);
  if (start >= end) return;
  const tx::span<const bf16, 3> keys{k, pages * PAGE, kv_heads, D}, values{v, pages * PAGE, kv_heads, D};
  const int unit = sequence * kv_heads + head, units = batch * kv_heads;
  const float scale = 1.442695041f * ct::rsqrt(float(D));

  auto queries = tx::load_at<ct::shape<TM, D>>(tx::span<const bf16, 3>{q, units, group, D}, unit, 0, 0);
  auto peak = ct::full<Column>(-INFINITY), total = ct::zeros<Column>();
  auto acc = ct::zeros<ct::tile<float, ct::shape<TM, D>>>();
  for (int first : ct::irange(start, end, TN)) {
    auto token = tx::arange<TN, 0, 2>(first);
    auto page = ct::load_masked(table + sequence * table_width + token / PAGE, token < end);
    auto slot = ct::select(token < end, page * PAGE + token % PAGE, -1);
    auto k_tile = tx::load_gather(keys, slot, head, tx::arange<D, 1, 2>());
    auto v_tile = tx::load_gather(values, slot, head, tx::arange<D, 1, 2>());
    auto scores = ct::matmul(queries, ct::transpose(k_tile)) * scale;
    scores = ct::select(tx::arange<TN, 1, 2>(first) < end, scores, -INFINITY);
    auto new_peak = ct::max(peak, ct::reduce_max<1>(scores));
    auto weights = ct::exp2(scores - new_peak);
    auto decay = ct::exp2(peak - new_peak);
    total = total * decay + ct::sum<1>(weights);
    acc = ct::mma(ct::element_cast<bf16>(weights), v_tile, acc * decay);
    peak = new_peak;
  }
  tx::store_at(tx::span<float, 4>{partial, units, pieces, group, D}, acc / total, unit, piece, 0, 0);
  tx::store_at(tx::span<float, 4>{log_totals, units, pieces, group, 1}, peak + ct::log2(total), unit, piece, 0, 0);
}

__tile_global__ void merge(const float* __restrict__ partial, const float* __restrict__ log_totals,
                           const int* __restrict__ lengths, bf16* __restrict__ out, int kv_heads, int group,
                           int pieces) {
  const int member = ct::bid().x, unit = ct::bid().y;
  float peak = -INFINITY, total = 0;
  auto acc = ct::zeros<ct::tile<float, ct::shape<D>>>();
  for (int piece : ct::irange(0, ct::ceildiv(lengths[unit / kv_heads], PIECE))) {
    const int row = (unit * pieces + piece) * group + member;
    const float new_peak = ct::max(peak, log_totals[row]);
    const float weight = ct::exp2(log_totals[row] - new_peak), decay = ct::exp2(peak - new_peak);
    acc = acc * decay + weight * ct::load(partial + row * D + tx::arange<D>());
    total = total * decay + weight;
    peak = new_peak;
  }
  ct::store(out + (unit * group + member) * D + tx::arange<D>(), ct::element_cast<bf16>(acc / total));
}

void run(const bf16* q, const bf16* k, const bf16* v, const int* table, const int* lengths, float* partial,
         float* log_totals, bf16* out, int batch, int kv_heads, int group, int pages, int table_width,
         cudaStream_t stream) {
  const int pieces = (table_width * PAGE + PIECE - 1) / PIECE;
  attend<<<dim3(kv_heads, pieces, batch), 1, 0, stream>>>(q, k, v, table, lengths, partial, log_totals, batch, kv_heads,
                                                          group, pages, table_width);
  merge<<<dim3(group, batch * kv_heads), 1, 0, stream>>>(partial, log_totals, lengths, out, kv_heads, group, pieces);
}
