// out = softmax(q * k^T / sqrt(HEAD_SIZE)) * v for each head, in one pass over the keys.
// All four arrays are [HEADS, LENGTH, HEAD_SIZE] in bf16.
#include <cuda_bf16.h>
#include <cuda_tile.h>

#include <cmath>

namespace ct = cuda::tiles;
using bf16 = __nv_bfloat16;

template <int Rows, class T>
__tile__ auto row_tiles(T* array) {
  return ct::partition_view{ct::tensor_span{ct::assume_aligned<16>(array), ct::shape<HEADS, LENGTH, HEAD_SIZE>{}},
                            ct::shape<1, Rows, HEAD_SIZE>{}};
}

template <int Rows>
__tile__ auto load_rows(const bf16* array, int head, int i) {
  return ct::reshape<ct::shape<Rows, HEAD_SIZE>>(row_tiles<Rows>(array).load_masked(head, i, 0));
}

template <int TQ, int TK, bool Causal>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS, stages = STAGES)]]
__tile_global__ void attention(const bf16* __restrict__ q, const bf16* __restrict__ k, const bf16* __restrict__ v,
                               bf16* __restrict__ out, float log2_scale) {
  using Scores = ct::tile<float, ct::shape<TQ, TK>>;
  using Column = ct::tile<float, ct::shape<TQ, 1>>;
  // Later queries go first: if causal, they have the most keys.
  int i = (LENGTH - 1) / TQ - int(ct::bid().x), head = ct::bid().y;
  auto queries = load_rows<TQ>(q, head, i);
  auto row = i * TQ + ct::iota<ct::tile<int, ct::shape<TQ, 1>>>();
  auto peak = ct::full<Column>(-INFINITY);
  auto total = ct::zeros<Column>();
  auto acc = ct::zeros<ct::tile<float, ct::shape<TQ, HEAD_SIZE>>>();

  for (int j : ct::irange(0, ct::ceildiv(Causal ? ct::min((i + 1) * TQ, LENGTH) : LENGTH, TK))) {
    auto scores = ct::mma(queries, ct::transpose(load_rows<TK>(k, head, j)), ct::zeros<Scores>());
    auto column = j * TK + ct::iota<ct::tile<int, ct::shape<1, TK>>>();
    if constexpr (Causal) {
      scores = ct::select(column <= row, scores, ct::full<Scores>(-INFINITY));
    } else if constexpr (LENGTH % TK != 0) {
      scores = ct::select(column < LENGTH, scores, ct::full<Scores>(-INFINITY));
    }
    auto new_peak = ct::max(peak, ct::reduce_max<1>(scores) * log2_scale);
    auto weights = ct::exp2(scores * log2_scale - new_peak, ct::round_subnormals_to_zero_t{});
    auto decay = ct::exp2(peak - new_peak, ct::round_subnormals_to_zero_t{});
    total = total * decay + ct::sum<1>(weights);
    acc = ct::mma(ct::element_cast<bf16>(weights), load_rows<TK>(v, head, j), acc * decay);
    peak = new_peak;
  }
  auto result = ct::reshape<ct::shape<1, TQ, HEAD_SIZE>>(ct::element_cast<bf16>(acc * (1.0f / total)));
  row_tiles<TQ>(out).store_masked(result, head, i, 0);
}

extern "C" int run(const bf16* q, const bf16* k, const bf16* v, bf16* out, cudaStream_t stream) {
  const float log2_scale = M_LOG2E / std::sqrt(HEAD_SIZE);
  attention<TILE_Q, TILE_K, CAUSAL>
      <<<dim3((LENGTH + TILE_Q - 1) / TILE_Q, HEADS), 1, 0, stream>>>(q, k, v, out, log2_scale);
  return cudaGetLastError();
}
