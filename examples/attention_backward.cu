// The gradients of causal attention with respect to q, k and v. The softmax's weights are recomputed a tile at a time
// from the logarithms of its denominators, which the forward pass saves. Each gradient has one writer: no atomics.
//
//   p = exp(q * k^T / sqrt(D) - log_total)     delta = the row sums of dout . out     ds = p . (dout * v^T - delta)
//   dv = p^T * dout                            dk = ds^T * q / sqrt(D)                dq = ds * k / sqrt(D)
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include "attention_on_host.h"
#include "support.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

// A block owns TM rows of a gradient, and takes the other side's rows TN at a time.
constexpr int TM = 128, TN = 64, D = 64;

using Input = const __half* __restrict__;
using Scores = ct::tile<float, ct::shape<TM, TN>>;
using Gradient = ct::tile<float, ct::shape<TM, D>>;

// The matrices are [heads, length, D]; `log_totals` and `deltas` are [heads, length]. The head is `bid().y`.
struct Size {
  int heads, length;
};

template <class T>
__tile__ auto matrices(T* data, Size size) {
  return ct::tensor_span{data, ct::extents{size.heads, size.length, ct::integral_constant<D>{}}};
}

template <int Rows>
__tile__ auto load_rows(const __half* data, Size size, int first) {
  return tx::load_at<ct::shape<Rows, D>>(matrices(data, size), ct::bid().y, first, 0);
}

template <int Rows>
__tile__ auto load_row_values(const float* data, Size size, int first) {
  return tx::load_at<ct::shape<1, Rows>>(tx::span<const float, 2>{data, size.heads, size.length}, ct::bid().y, first);
}

__tile__ void store_rows(__half* data, Size size, Gradient rows, int first) {
  tx::store_at(matrices(data, size), ct::element_cast<__half>(rows), ct::bid().y, first, 0);
}

__tile_global__ void row_deltas(Input out, Input dout, float* __restrict__ deltas, Size size) {
  int first = ct::bid().x * TM;
  auto products = ct::element_cast<float>(load_rows<TM>(out, size, first)) * load_rows<TM>(dout, size, first);
  tx::store_at(tx::span<float, 2>{deltas, size.heads, size.length}, ct::transpose(ct::sum<1>(products)), ct::bid().y,
               first);
}

// Works on p^T and ds^T, a row for each key. Queries past the end add nothing, as their `dout` and `delta` are zero.
__tile_global__ void key_and_value_gradients(Input q, Input k, Input v, Input dout,
                                             const float* __restrict__ log_totals, const float* __restrict__ deltas,
                                             __half* __restrict__ dk, __half* __restrict__ dv, Size size) {
  int first_key = ct::bid().x * TM;
  float scale = ct::rsqrt(float(D));
  auto keys = load_rows<TM>(k, size, first_key), values = load_rows<TM>(v, size, first_key);
  auto dk_sum = ct::zeros<Gradient>(), dv_sum = ct::zeros<Gradient>();
  for (int first_query : ct::irange(first_key, size.length, TN)) {
    auto queries = load_rows<TN>(q, size, first_query), dout_rows = load_rows<TN>(dout, size, first_query);
    auto scores = ct::mma(keys, ct::transpose(queries), ct::zeros<Scores>()) * scale;
    auto visible = tx::arange<TM, 0, 2>(first_key) <= tx::arange<TN, 1, 2>(first_query);
    auto p = ct::select(visible, ct::exp(scores - load_row_values<TN>(log_totals, size, first_query)), 0.0f);
    dv_sum = ct::mma(ct::element_cast<__half>(p), dout_rows, dv_sum);

    auto dp = ct::mma(values, ct::transpose(dout_rows), ct::zeros<Scores>());
    auto ds = p * (dp - load_row_values<TN>(deltas, size, first_query));
    dk_sum = ct::mma(ct::element_cast<__half>(ds), queries, dk_sum);
  }
  store_rows(dk, size, dk_sum * scale, first_key);
  store_rows(dv, size, dv_sum, first_key);
}

__tile_global__ void query_gradients(Input q, Input k, Input v, Input dout, const float* __restrict__ log_totals,
                                     const float* __restrict__ deltas, __half* __restrict__ dq, Size size) {
  int first_query = ct::bid().x * TM;
  float scale = ct::rsqrt(float(D));
  auto queries = load_rows<TM>(q, size, first_query), dout_rows = load_rows<TM>(dout, size, first_query);
  auto log_total = ct::transpose(load_row_values<TM>(log_totals, size, first_query));
  auto delta = ct::transpose(load_row_values<TM>(deltas, size, first_query));
  auto dq_sum = ct::zeros<Gradient>();
  for (int first_key : ct::irange(0, ct::min(size.length, first_query + TM), TN)) {
    auto keys = load_rows<TN>(k, size, first_key), values = load_rows<TN>(v, size, first_key);
    auto scores = ct::mma(queries, ct::transpose(keys), ct::zeros<Scores>()) * scale;
    auto visible = tx::arange<TN, 1, 2>(first_key) <= tx::arange<TM, 0, 2>(first_query);
    auto p = ct::select(visible, ct::exp(scores - log_total), 0.0f);
    auto dp = ct::mma(dout_rows, ct::transpose(values), ct::zeros<Scores>());
    dq_sum = ct::mma(ct::element_cast<__half>(p * (dp - delta)), keys, dq_sum);
  }
  store_rows(dq, size, dq_sum * scale, first_query);
}

int main() {
  const Size size{.heads = 2, .length = 264};
  const int rows = size.heads * size.length;
  const auto q = random_values<__half>(rows * D, 2), k = random_values<__half>(rows * D, 2);
  const auto v = random_values<__half>(rows * D), dout = random_values<__half>(rows * D);
  const HostAttention<D> forward(q, k, v, size.length);

  DeviceArray<__half> device_q(q), device_k(k), device_v(v), device_dout(dout);
  DeviceArray<__half> out(std::vector<__half>(forward.out.begin(), forward.out.end()));
  DeviceArray<float> log_totals(forward.log_totals), deltas(rows);
  DeviceArray<__half> dq(rows * D), dk(rows * D), dv(rows * D);
  const dim3 grid((size.length + TM - 1) / TM, size.heads);
  row_deltas<<<grid, 1>>>(out.data(), device_dout.data(), deltas.data(), size);
  key_and_value_gradients<<<grid, 1>>>(device_q.data(), device_k.data(), device_v.data(), device_dout.data(),
                                       log_totals.data(), deltas.data(), dk.data(), dv.data(), size);
  query_gradients<<<grid, 1>>>(device_q.data(), device_k.data(), device_v.data(), device_dout.data(), log_totals.data(),
                               deltas.data(), dq.data(), size);

  const auto expected = forward.gradients(dout);
  return compare("dq", dq.read(), expected.dq, 1e-3f, 1e-3f) | compare("dk", dk.read(), expected.dk, 1e-3f, 1e-3f) |
         compare("dv", dv.read(), expected.dv, 1e-3f, 1e-3f);
}
