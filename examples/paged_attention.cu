// One decoding step of grouped-query attention over a paged cache, in bf16. Keys and values are [pages, 16, heads, D],
// and a row of `table` lists a sequence's pages. Queries and results are [sequences, heads, group, D]: a block takes
// the queries that share one head of the cache, which are at most TM.
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

#include <algorithm>
#include <numeric>

#include "support.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

constexpr int TM = 16, TN = 64, D = 64, kPage = 16;
using Column = ct::tile<float, ct::shape<TM, 1>>;

__tile_global__ void paged_attention(const bf16* __restrict__ q, const bf16* __restrict__ k, const bf16* __restrict__ v,
                                     const int* __restrict__ table, const int* __restrict__ lengths,
                                     bf16* __restrict__ out, int group, int pages, int table_width) {
  const int head = ct::bid().x, heads = ct::num_blocks().x, sequence = ct::bid().y, length = lengths[sequence];
  const int start = (sequence * heads + head) * group * D;
  const tx::span<const bf16, 3> keys{k, pages * kPage, heads, D}, values{v, pages * kPage, heads, D};
  // The softmax is taken in base 2.
  const float scale = 1.442695041f * ct::rsqrt(float(D));

  auto queries = tx::load_at<ct::shape<TM, D>>(tx::span<const bf16, 2>{q + start, group, D}, 0, 0);
  auto peak = ct::full<Column>(-INFINITY), total = ct::zeros<Column>();
  auto acc = ct::zeros<ct::tile<float, ct::shape<TM, D>>>();
  for (int first : ct::irange(0, length, TN)) {
    auto token = tx::arange<TN, 0, 2>(first);
    auto page = ct::load_masked(table + sequence * table_width + token / kPage, token < length);
    // Past the end a page may hold anything, even NaN. A slot outside the cache reads as zero.
    auto slot = ct::select(token < length, page * kPage + token % kPage, -1);
    auto k_tile = tx::load_gather(keys, slot, head, tx::arange<D, 1, 2>());
    auto v_tile = tx::load_gather(values, slot, head, tx::arange<D, 1, 2>());

    auto scores = ct::matmul(queries, ct::transpose(k_tile)) * scale;
    scores = ct::select(tx::arange<TN, 1, 2>(first) < length, scores, -INFINITY);
    auto new_peak = ct::max(peak, ct::reduce_max<1>(scores));
    auto weights = ct::exp2(scores - new_peak);
    auto decay = ct::exp2(peak - new_peak);
    total = total * decay + ct::sum<1>(weights);
    acc = ct::mma(ct::element_cast<bf16>(weights), v_tile, acc * decay);
    peak = new_peak;
  }
  // An empty sequence gives zeros.
  auto result = ct::select(total > 0, acc / total, 0);
  tx::store_at(tx::span<bf16, 2>{out + start, group, D}, ct::element_cast<bf16>(result), 0, 0);
}

int main() {
  const std::vector<int> lengths{150, 0, 1, 64};
  const int sequences = int(lengths.size()), heads = 2, group = 5, table_width = 10, pages = sequences * table_width;
  std::vector<int> table(pages);
  std::iota(table.begin(), table.end(), 0);
  std::shuffle(table.begin(), table.end(), std::mt19937());
  const auto place = [&](int sequence, int token, int head) {
    return ((table[sequence * table_width + token / kPage] * kPage + token % kPage) * heads + head) * D;
  };
  const auto q = random_values<bf16>(sequences * heads * group * D, 3);
  auto k = random_values<bf16>(pages * kPage * heads * D), v = random_values<bf16>(k.size());
  for (int sequence = 0; sequence < sequences; ++sequence) {
    for (int token = lengths[sequence]; token < table_width * kPage; ++token)
      std::fill_n(&v[place(sequence, token, 0)], heads * D, bf16(NAN));
  }

  DeviceArray<bf16> device_q(q), device_k(k), device_v(v), out(q.size());
  DeviceArray<int> device_table(table), device_lengths(lengths);
  paged_attention<<<dim3(heads, sequences), 1>>>(device_q.data(), device_k.data(), device_v.data(), device_table.data(),
                                                 device_lengths.data(), out.data(), group, pages, table_width);

  std::vector<float> expected(q.size());
  for (int row = 0; row < sequences * heads * group; ++row) {
    const int sequence = row / group / heads, head = row / group % heads;
    std::vector<float> weights(lengths[sequence]);
    for (int token = 0; token < lengths[sequence]; ++token) {
      float score = 0;
      for (int d = 0; d < D; ++d) score += float(q[row * D + d]) * float(k[place(sequence, token, head) + d]);
      weights[token] = std::exp(score / std::sqrt(float(D)));
    }
    const float total = std::reduce(weights.begin(), weights.end());
    for (int token = 0; token < lengths[sequence]; ++token) {
      for (int d = 0; d < D; ++d)
        expected[row * D + d] += weights[token] / total * float(v[place(sequence, token, head) + d]);
    }
  }
  return compare("paged_attention", out.read(), expected, 2e-3f, 4e-3f);
}
