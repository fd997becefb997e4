// The gradients of causal grouped-query attention, head size 128; arrays are [heads, length, 128]. With ONE_PASS, the
// blocks that own keys also add to dq (five products); without it a second kernel makes dq (seven).
// try: -DONE_PASS=1 -DTK=128 -DTQ=64
// try: -DONE_PASS=0 -DTK=128 -DTQ=64
// try: -DONE_PASS=0 -DTK=128 -DTQ=32
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

constexpr int D = 128;
constexpr float kScale = 0.08838834765f, kLog2E = 1.442695041f;
using Input = const bf16* __restrict__;
using Gradient = ct::tile<float, ct::shape<TK, D>>;

template <class T>
__tile__ auto matrices(T* data, int heads, int length) {
  return ct::tensor_span{data, ct::extents{heads, length, ct::integral_constant<D>{}}};
}

template <int Rows, class T>
__tile__ auto rows(const T* data, int heads, int length, int head, int first) {
  return tx::load_at<ct::shape<Rows, D>>(matrices(data, heads, length), head, first, 0);
}

template <int Rows>
__tile__ auto row_values(const float* data, int heads, int length, int head, int first) {
  return tx::load_at<ct::shape<1, Rows>>(tx::span<const float, 2>{data, heads, length}, head, first);
}

__tile_global__ void prepare(Input out, Input dout, float* __restrict__ deltas, float* __restrict__ dq_sum, int heads,
                             int length) {
  const int first = ct::bid().x * 32, head = ct::bid().y;
  auto products =
      ct::element_cast<float>(rows<32>(out, heads, length, head, first)) * rows<32>(dout, heads, length, head, first);
  tx::store_at(tx::span<float, 2>{deltas, heads, length}, ct::transpose(ct::sum<1>(products)), head, first);
  if (ONE_PASS) tx::store_at(matrices(dq_sum, heads, length), ct::zeros<decltype(products)>(), head, first, 0);
}

// Works on transposed scores, a row for each key.
__tile_global__ void key_gradients(Input q, Input k, Input v, Input dout, const float* __restrict__ log_totals,
                                   const float* __restrict__ deltas, float* __restrict__ dq_sum, bf16* __restrict__ dk,
                                   bf16* __restrict__ dv, int kv_heads, int group, int length) {
  const int kv_head = ct::bid().x, first_key = ct::bid().y * TK, heads = kv_heads * group;
  auto keys = rows<TK>(k, kv_heads, length, kv_head, first_key),
       values = rows<TK>(v, kv_heads, length, kv_head, first_key);
  auto dk_sum = ct::zeros<Gradient>(), dv_sum = ct::zeros<Gradient>();
  for (int head : ct::irange(kv_head * group, (kv_head + 1) * group)) {
    for (int first : ct::irange(first_key, length, TQ)) {
      auto queries = rows<TQ>(q, heads, length, head, first), dout_rows = rows<TQ>(dout, heads, length, head, first);
      auto scores = ct::matmul(keys, ct::transpose(queries)) * (kScale * kLog2E);
      auto visible = tx::arange<TK, 0, 2>(first_key) <= tx::arange<TQ, 1, 2>(first);
      auto p =
          ct::select(visible, ct::exp2(scores - row_values<TQ>(log_totals, heads, length, head, first) * kLog2E), 0.0f);
      auto dp = ct::matmul(values, ct::transpose(dout_rows));
      auto ds = ct::element_cast<bf16>(p * (dp - row_values<TQ>(deltas, heads, length, head, first)));
      dv_sum = ct::mma(ct::element_cast<bf16>(p), dout_rows, dv_sum);
      dk_sum = ct::mma(ds, queries, dk_sum);
      if (ONE_PASS)
        tx::atomic_add_at(matrices(dq_sum, heads, length), ct::matmul(ct::transpose(ds), keys), head, first, 0);
    }
  }
  tx::store_at(matrices(dk, kv_heads, length), ct::element_cast<bf16>(dk_sum * kScale), kv_head, first_key, 0);
  tx::store_at(matrices(dv, kv_heads, length), ct::element_cast<bf16>(dv_sum), kv_head, first_key, 0);
}

#if ONE_PASS
__tile_global__ void round_dq(const float* __restrict__ dq_sum, bf16* __restrict__ dq, int heads, int length) {
  const int first = ct::bid().x * 32, head = ct::bid().y;
  auto scaled = rows<32>(dq_sum, heads, length, head, first) * kScale;
  tx::store_at(matrices(dq, heads, length), ct::element_cast<bf16>(scaled), head, first, 0);
}
#else
__tile_global__ void query_gradients(Input q, Input k, Input v, Input dout, const float* __restrict__ log_totals,
                                     const float* __restrict__ deltas, bf16* __restrict__ dq, int kv_heads, int group,
                                     int length) {
  const int head = ct::bid().x, first = (ct::num_blocks().y - 1 - ct::bid().y) * TK, heads = kv_heads * group;
  auto queries = rows<TK>(q, heads, length, head, first), dout_rows = rows<TK>(dout, heads, length, head, first);
  auto log_total = ct::transpose(row_values<TK>(log_totals, heads, length, head, first)) * kLog2E;
  auto delta = ct::transpose(row_values<TK>(deltas, heads, length, head, first));
  auto sum = ct::zeros<Gradient>();
  for (int first_key : ct::irange(0, ct::min(length, first + TK), 64)) {
    auto keys = rows<64>(k, kv_heads, length, head / group, first_key);
    auto values = rows<64>(v, kv_heads, length, head / group, first_key);
    auto scores = ct::matmul(queries, ct::transpose(keys)) * (kScale * kLog2E);
    auto p =
        ct::select(tx::arange<64, 1, 2>(first_key) <= tx::arange<TK, 0, 2>(first), ct::exp2(scores - log_total), 0.0f);
    sum = ct::mma(ct::element_cast<bf16>(p * (ct::matmul(dout_rows, ct::transpose(values)) - delta)), keys, sum);
  }
  tx::store_at(matrices(dq, heads, length), ct::element_cast<bf16>(sum * kScale), head, first, 0);
}
#endif

void run(const bf16* q, const bf16* k, const bf16* v, const bf16* out, const bf16* dout, const float* log_totals,
         float* deltas, float* dq_sum, bf16* dq, bf16* dk, bf16* dv, int kv_heads, int group, int length,
         cudaStream_t stream) {
  const int heads = kv_heads * group, tiles = (length + TK - 1) / TK;
  const dim3 bands((length + 31) / 32, heads);
  prepare<<<bands, 1, 0, stream>>>(out, dout, deltas, dq_sum, heads, length);
  key_gradients<<<dim3(kv_heads, tiles), 1, 0, stream>>>(q, k, v, dout, log_totals, deltas, dq_sum, dk, dv, kv_heads,
                                                         group, length);
#if ONE_PASS
  round_dq<<<bands, 1, 0, stream>>>(dq_sum, dq, heads, length);
#else
  query_gradients<<<dim3(heads, tiles), 1, 0, stream>>>(q, k, v, dout, log_totals, deltas, dq, kv_heads, group, length);
#endif
}
