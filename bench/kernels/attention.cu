// out = softmax(q * k^T / sqrt(HEAD_SIZE)) * v for each head, in one pass over the keys.
// All four arrays are [HEADS, LENGTH, HEAD_SIZE] in bf16.
#include <cuda_bf16.h>
#include <cuda_tile.h>

#include <cmath>

namespace ct = cuda::tiles;
using bf16 = __nv_bfloat16;

template <int Rows, class T>
__tile__ auto row_tiles(T* array) {
  return ct::partition_view{ct::tensor_span{array, ct::shape<HEADS * LENGTH, HEAD_SIZE>{}},
                            ct::shape<Rows, HEAD_SIZE>{}};
}

template <int TQ, int TK, bool Causal>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS, stages = STAGES)]]
__tile_global__ void attention(const bf16* __restrict__ q, const bf16* __restrict__ k, const bf16* __restrict__ v,
                               bf16* __restrict__ out, float log2_scale) {
  using Scores = ct::tile<float, ct::shape<TQ, TK>>;
  using Column = ct::tile<float, ct::shape<TQ, 1>>;
  // Later queries go first: if causal, they have the most keys.
  int i = LENGTH / TQ - 1 - int(ct::bid().x), head = ct::bid().y;
  int query_tile = head * (LENGTH / TQ) + i, first_key_tile = head * (LENGTH / TK);

  auto queries = row_tiles<TQ>(q).load(query_tile, 0);
  auto peak = ct::full<Column>(-INFINITY);
  auto total = ct::zeros<Column>();
  auto acc = ct::zeros<ct::tile<float, ct::shape<TQ, HEAD_SIZE>>>();

  auto score = [&](int j) {
    return ct::mma(queries, ct::transpose(row_tiles<TK>(k).load(first_key_tile + j, 0)), ct::zeros<Scores>());
  };
  auto absorb = [&](Scores scores, int j) {
    auto new_peak = ct::max(peak, ct::reduce_max<1>(scores) * log2_scale);
    auto weights = ct::exp2(scores * log2_scale - new_peak, ct::round_subnormals_to_zero_t{});
    auto decay = ct::exp2(peak - new_peak, ct::round_subnormals_to_zero_t{});
    total = total * decay + ct::sum<1>(weights);
    acc = ct::mma(ct::element_cast<bf16>(weights), row_tiles<TK>(v).load(first_key_tile + j, 0), acc * decay);
    peak = new_peak;
  };

  int unmasked = Causal ? i * TQ / TK : LENGTH / TK;
  for (int j : ct::irange(0, unmasked)) absorb(score(j), j);
  if constexpr (Causal) {
    auto row = i * TQ + ct::iota<ct::tile<int, ct::shape<TQ, 1>>>();
    for (int j : ct::irange(unmasked, ct::ceildiv((i + 1) * TQ, TK))) {
      auto column = j * TK + ct::iota<ct::tile<int, ct::shape<1, TK>>>();
      absorb(ct::select(column <= row, score(j), ct::full<Scores>(-INFINITY)), j);
    }
  }
  row_tiles<TQ>(out).store(ct::element_cast<bf16>(acc * (1.0f / total)), query_tile, 0);
}

extern "C" int run(const bf16* q, const bf16* k, const bf16* v, bf16* out, cudaStream_t stream) {
  static_assert(LENGTH % TILE_Q == 0 && LENGTH % TILE_K == 0);
  const float log2_scale = M_LOG2E / std::sqrt(HEAD_SIZE);
  attention<TILE_Q, TILE_K, CAUSAL><<<dim3(LENGTH / TILE_Q, HEADS), 1, 0, stream>>>(q, k, v, out, log2_scale);
  return cudaGetLastError();
}
