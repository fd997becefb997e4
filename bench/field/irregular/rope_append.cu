// Rotates the queries and keys of qkv[tokens, heads + 2 kv_heads, 128] by their position, and puts keys and values
// into their slots of the cache. A row of `angles` has 64 cosines and 64 sines.
// try: -DTH=8
// try: -DTH=8 --hint num_worker_warps_per_cta=2
// try: -DTH=16
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

constexpr int D = 128;
using Half = ct::shape<TH, D / 2>;

__tile_global__ void rope(const bf16* __restrict__ qkv, const float* __restrict__ angles,
                          const int* __restrict__ positions, const int* __restrict__ slots, bf16* __restrict__ q,
                          bf16* __restrict__ k, bf16* __restrict__ v, int tokens, int heads, int kv_heads,
                          int capacity) {
  const int token = ct::bid().x, slot = slots[token];
  const tx::span<const bf16, 3> in{qkv, tokens, heads + 2 * kv_heads, D};
  auto angle = angles + positions[token] * D + tx::arange<D / 2, 1, 2>();
  auto cosine = ct::load(angle), sine = ct::load(angle + D / 2);
  auto rotate = [&](int from, tx::span<bf16, 3> to, int row, int head) {
    auto low = tx::load_at<Half>(in, token, from, 0), high = tx::load_at<Half>(in, token, from, D / 2);
    tx::store_at(to, ct::element_cast<bf16>(low * cosine - high * sine), row, head, 0);
    tx::store_at(to, ct::element_cast<bf16>(high * cosine + low * sine), row, head, D / 2);
  };
  for (int head : ct::irange(0, heads, TH)) rotate(head, {q, tokens, heads, D}, token, head);
  for (int head : ct::irange(0, kv_heads, TH)) {
    rotate(heads + head, {k, capacity, kv_heads, D}, slot, head);
    auto values = tx::load_at<ct::shape<TH, D>>(in, token, heads + kv_heads + head, 0);
    tx::store_at(tx::span<bf16, 3>{v, capacity, kv_heads, D}, values, slot, head, 0);
  }
}

void run(const bf16* qkv, const float* angles, const int* positions, const int* slots, bf16* q, bf16* k, bf16* v,
         int tokens, int heads, int kv_heads, int capacity, cudaStream_t stream) {
  rope<<<tokens, 1, 0, stream>>>(qkv, angles, positions, slots, q, k, v, tokens, heads, kv_heads, capacity);
}
