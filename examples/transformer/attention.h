// Causal attention and its gradient, as in ../attention_backward.cu, on the layout that the projections have: `qkv` is
// [batch, length, 3 * WIDTH], `out` is [batch, length, WIDTH], and the rows' values are [batch * heads, length].
#pragma once

#include "common.h"

namespace heads {

constexpr int kHeads = WIDTH / HEAD, TM = 128, TN = 64;
constexpr int kQuery = 0, kKey = 1, kValue = 2;

// A block takes TM rows, along x, of one head, along y, of one sequence, along z.
__tile__ int first_row() { return ct::bid().x * TM; }
__tile__ float scale() { return ct::rsqrt(float(HEAD)); }
constexpr float kLog2E = 1.442695041f;

template <int Parts, class T>
__tile__ auto tokens(T* data, int length) {
  return ct::tensor_span{data, ct::extents{int(ct::num_blocks().z), length, ct::integral_constant<Parts * WIDTH>{}}};
}

template <int Rows, int Parts>
__tile__ auto load_rows(const bf16* data, int length, int first, int part = 0) {
  return tx::load_at<ct::shape<Rows, HEAD>>(tokens<Parts>(data, length), ct::bid().z, first,
                                            part * WIDTH + ct::bid().y * HEAD);
}

template <int Parts>
__tile__ void store_rows(bf16* data, int length, Floats<TM, HEAD> rows, int part = 0) {
  tx::store_at(tokens<Parts>(data, length), rounded(rows), ct::bid().z, first_row(), part * WIDTH + ct::bid().y * HEAD);
}

template <class T>
__tile__ auto row_values(T* data, int length) {
  return tx::span<T, 3>{data, int(ct::num_blocks().z), kHeads, length};
}

template <int Rows>
__tile__ auto load_values(const float* data, int length, int first) {
  return tx::load_at<ct::shape<1, Rows>>(row_values(data, length), ct::bid().z, ct::bid().y, first);
}

__tile__ void store_values(float* data, int length, Floats<TM, 1> values) {
  tx::store_at(row_values(data, length), ct::transpose(values), ct::bid().z, ct::bid().y, first_row());
}

// `log_totals` takes the logarithms to base 2 of the softmax's denominators.
__tile_global__ void attend(Input qkv, Output out, float* __restrict__ log_totals, int length) {
  auto queries = load_rows<TM, 3>(qkv, length, first_row(), kQuery);
  auto peak = ct::full<Floats<TM, 1>>(-INFINITY), total = ct::zeros<Floats<TM, 1>>();
  auto sum = ct::zeros<Floats<TM, HEAD>>();
  for (int first : ct::irange(0, ct::min(length, first_row() + TM), TM)) {
    auto scores = ct::matmul(queries, ct::transpose(load_rows<TM, 3>(qkv, length, first, kKey))) * (scale() * kLog2E);
    scores = ct::select(tx::arange<TM, 1, 2>(first) <= tx::arange<TM, 0, 2>(first_row()), scores, -INFINITY);
    auto new_peak = ct::max(peak, ct::reduce_max<1>(scores));
    auto weights = ct::exp2(scores - new_peak);
    auto decay = ct::exp2(peak - new_peak);
    total = total * decay + ct::sum<1>(weights);
    sum = ct::mma(rounded(weights), load_rows<TM, 3>(qkv, length, first, kValue), sum * decay);
    peak = new_peak;
  }
  store_rows<1>(out, length, sum * (1.0f / total));
  store_values(log_totals, length, peak + ct::log2(total));
}

// It also leaves the row sums of `grad_out` times `out` in `deltas`, for the next kernel.
__tile_global__ void query_gradients(Input qkv, Input out, Input grad_out, const float* __restrict__ log_totals,
                                     float* __restrict__ deltas, Output grad_qkv, int length) {
  auto queries = load_rows<TM, 3>(qkv, length, first_row(), kQuery),
       given = load_rows<TM, 1>(grad_out, length, first_row());
  auto log_total = ct::transpose(load_values<TM>(log_totals, length, first_row()));
  auto delta = ct::sum<1>(widened(load_rows<TM, 1>(out, length, first_row())) * widened(given));
  store_values(deltas, length, delta);
  auto sum = ct::zeros<Floats<TM, HEAD>>();
  for (int first : ct::irange(0, ct::min(length, first_row() + TM), TN)) {
    auto keys = load_rows<TN, 3>(qkv, length, first, kKey), values = load_rows<TN, 3>(qkv, length, first, kValue);
    auto scores = ct::matmul(queries, ct::transpose(keys)) * (scale() * kLog2E);
    auto visible = tx::arange<TN, 1, 2>(first) <= tx::arange<TM, 0, 2>(first_row());
    auto p = ct::select(visible, ct::exp2(scores - log_total), 0.0f);
    sum = ct::mma(rounded(p * (ct::matmul(given, ct::transpose(values)) - delta)), keys, sum);
  }
  store_rows<3>(grad_qkv, length, sum * scale(), kQuery);
}

// Works on transposed scores, a row for each key.
__tile_global__ void key_gradients(Input qkv, Input grad_out, const float* __restrict__ log_totals,
                                   const float* __restrict__ deltas, Output grad_qkv, int length) {
  auto keys = load_rows<TM, 3>(qkv, length, first_row(), kKey),
       values = load_rows<TM, 3>(qkv, length, first_row(), kValue);
  auto key_sum = ct::zeros<Floats<TM, HEAD>>(), value_sum = key_sum;
  for (int first : ct::irange(first_row(), length, TN)) {
    auto queries = load_rows<TN, 3>(qkv, length, first, kQuery), given = load_rows<TN, 1>(grad_out, length, first);
    auto scores = ct::matmul(keys, ct::transpose(queries)) * (scale() * kLog2E);
    auto visible = tx::arange<TM, 0, 2>(first_row()) <= tx::arange<TN, 1, 2>(first);
    auto p = ct::select(visible, ct::exp2(scores - load_values<TN>(log_totals, length, first)), 0.0f);
    auto grad_scores = p * (ct::matmul(values, ct::transpose(given)) - load_values<TN>(deltas, length, first));
    value_sum = ct::mma(rounded(p), given, value_sum);
    key_sum = ct::mma(rounded(grad_scores), queries, key_sum);
  }
  store_rows<3>(grad_qkv, length, key_sum * scale(), kKey);
  store_rows<3>(grad_qkv, length, value_sum, kValue);
}

inline dim3 grid(int batch, int length) { return dim3(blocks(length, TM), kHeads, batch); }

}  // namespace heads

inline void attention(const bf16* qkv, bf16* out, float* log_totals, int batch, int length, cudaStream_t stream) {
  heads::attend<<<heads::grid(batch, length), 1, 0, stream>>>(qkv, out, log_totals, length);
}

inline void attention_backward(const bf16* qkv, const bf16* out, const bf16* grad_out, const float* log_totals,
                               float* deltas, bf16* grad_qkv, int batch, int length, cudaStream_t stream) {
  const dim3 grid = heads::grid(batch, length);
  heads::query_gradients<<<grid, 1, 0, stream>>>(qkv, out, grad_out, log_totals, deltas, grad_qkv, length);
  heads::key_gradients<<<grid, 1, 0, stream>>>(qkv, grad_out, log_totals, deltas, grad_qkv, length);
}
