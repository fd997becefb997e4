// Causal attention in one pass over the keys: out = softmax(q * k^T / sqrt(D)) * v for each head.
// All four arrays are [heads, length, D] in fp16.
#include <cuda_fp16.h>
#include <tile2cu/tile.h>

#include "attention_on_host.h"
#include "support.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int TM = 128, TN = 128, D = 128;

__tile_global__ void attention(const __half* __restrict__ q, const __half* __restrict__ k, const __half* __restrict__ v,
                               __half* __restrict__ out, int heads, int length) {
  ct::extents size{heads, length, ct::integral_constant<D>{}};
  int head = ct::bid().y, first_query = ct::bid().x * TM;
  float scale = 1.442695041f * ct::rsqrt(float(D));  // with log2(e), for exp2

  auto queries = tx::load_at<ct::shape<TM, D>>(ct::tensor_span{q, size}, head, first_query, 0);
  auto peak = ct::full<ct::tile<float, ct::shape<TM, 1>>>(-INFINITY);
  auto total = ct::zeros<ct::tile<float, ct::shape<TM, 1>>>();
  auto acc = ct::zeros<ct::tile<float, ct::shape<TM, D>>>();
  for (int first_key : ct::irange(0, ct::min(length, first_query + TM), TN)) {
    auto keys = tx::load_at<ct::shape<TN, D>>(ct::tensor_span{k, size}, head, first_key, 0);
    auto values = tx::load_at<ct::shape<TN, D>>(ct::tensor_span{v, size}, head, first_key, 0);
    auto scores = ct::mma(queries, ct::transpose(keys), ct::zeros<ct::tile<float, ct::shape<TM, TN>>>()) * scale;
    auto visible = tx::arange<TN, 1, 2>(first_key) <= tx::arange<TM, 0, 2>(first_query);
    scores = ct::select(visible, scores, -INFINITY);

    // What has been summed so far is rescaled whenever a row's peak rises.
    auto new_peak = ct::max(peak, ct::reduce_max<1>(scores));
    auto weights = ct::exp2(scores - new_peak);
    auto decay = ct::exp2(peak - new_peak);
    total = total * decay + ct::sum<1>(weights);
    acc = ct::mma(ct::element_cast<__half>(weights), values, acc * decay);
    peak = new_peak;
  }
  tx::store_at(ct::tensor_span{out, size}, ct::element_cast<__half>(acc / total), head, first_query, 0);
}

int main() {
  const int heads = 2, length = 392, size = heads * length * D;
  const auto q = random_values<__half>(size, 3), k = random_values<__half>(size, 2), v = random_values<__half>(size);
  DeviceArray<__half> device_q(q), device_k(k), device_v(v), device_out(size);
  const dim3 grid((length + TM - 1) / TM, heads);
  attention<<<grid, 1>>>(device_q.data(), device_k.data(), device_v.data(), device_out.data(), heads, length);
  return compare("attention", device_out.read(), HostAttention<D>(q, k, v, length).out, 6e-4f, 1e-3f);
}
