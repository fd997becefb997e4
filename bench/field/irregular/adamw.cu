// One step of AdamW on float weights and moments with bf16 gradients, which also makes the bf16 copy of the weights.
// `state` and `next` are [3, n]: weights, first moments, second moments.
// try: -DWIDTH=1024
// try: -DWIDTH=2048
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

__tile_global__ void adamw(const float* __restrict__ state, const bf16* __restrict__ gradient, float* __restrict__ next,
                           bf16* __restrict__ rounded, int n, float rate, float beta1, float beta2, float decay,
                           float correction1, float correction2) {
  using Piece = ct::shape<1, WIDTH>;
  const int first = ct::bid().x * WIDTH;
  const tx::span<const float, 2> in{state, 3, n};
  const tx::span<float, 2> out{next, 3, n};
  auto g = ct::element_cast<float>(tx::load_at<Piece>(tx::span<const bf16, 2>{gradient, 1, n}, 0, first));
  auto m = beta1 * tx::load_at<Piece>(in, 1, first) + (1 - beta1) * g;
  auto v = beta2 * tx::load_at<Piece>(in, 2, first) + (1 - beta2) * g * g;
  auto w = tx::load_at<Piece>(in, 0, first) * (1 - rate * decay) -
           rate / correction1 * m / (ct::sqrt(v / correction2) + 1e-8f);
  tx::store_at(out, w, 0, first);
  tx::store_at(out, m, 1, first);
  tx::store_at(out, v, 2, first);
  tx::store_at(tx::span<bf16, 2>{rounded, 1, n}, ct::element_cast<bf16>(w), 0, first);
}

void run(const float* state, const bf16* gradient, float* next, bf16* rounded, int n, float rate, float beta1,
         float beta2, float decay, float correction1, float correction2, cudaStream_t stream) {
  adamw<<<(n + WIDTH - 1) / WIDTH, 1, 0, stream>>>(state, gradient, next, rounded, n, rate, beta1, beta2, decay,
                                                   correction1, correction2);
}
