// A selective state-space scan with 16 states a channel: h = exp(dt a) h + dt b u, y = c . h. u, dt and y are
// [batch, length, channels], and b and c [batch, length, 16]. A block takes TL steps of TC channels at a time.
// try: -DTC=32 -DTL=16
// try: -DTC=64 -DTL=16 --hint num_worker_warps_per_cta=4
// try: -DTC=16 -DTL=16 --hint num_worker_warps_per_cta=2
#include <cuda_bf16.h>
#include <tile2cu/tile.h>

namespace tx = tile2cu;
using bf16 = __nv_bfloat16;

constexpr int N = 16;

__tile_global__ void selective_scan(const bf16* __restrict__ u, const bf16* __restrict__ dt,
                                    const float* __restrict__ a, const bf16* __restrict__ b, const bf16* __restrict__ c,
                                    bf16* __restrict__ y, int batch, int length, int channels) {
  const int channel = ct::bid().x * TC, sequence = ct::bid().y;
  auto rates =
      tx::load_at<ct::shape<1, TC, N>>(tx::span<const float, 3>{a, 1, channels, N}, 0, channel, 0) * 1.442695041f;
  auto state = ct::zeros<ct::tile<float, ct::shape<1, TC, N>>>();
  for (int first : ct::irange(0, length, TL)) {
    auto by_channel = [&](const bf16* data) {
      const tx::span<const bf16, 4> all{data, batch, length, channels, 1};
      return ct::element_cast<float>(tx::load_at<ct::shape<TL, TC, 1>>(all, sequence, first, channel, 0));
    };
    auto by_state = [&](const bf16* data) {
      const tx::span<const bf16, 4> all{data, batch, length, 1, N};
      return ct::element_cast<float>(tx::load_at<ct::shape<TL, 1, N>>(all, sequence, first, 0, 0));
    };
    auto step = by_channel(dt);
    auto [decay, states] =
        tx::scan<0>([](float a0, float x0, float a1, float x1) { return tx::pair{a0 * a1, x0 * a1 + x1}; },
                    ct::exp2(step * rates, ct::round_subnormals_to_zero_t{}), step * by_channel(u) * by_state(b),
                    tx::seed(1.0f, state));
    auto result = ct::element_cast<bf16>(ct::sum<2>(states * by_state(c)));
    tx::store_at(tx::span<bf16, 4>{y, batch, length, channels, 1}, result, sequence, first, channel, 0);
    state = tx::window<ct::shape<1, TC, N>>(states, TL - 1, 0, 0);
  }
}

void run(const bf16* u, const bf16* dt, const float* a, const bf16* b, const bf16* c, bf16* y, int batch, int length,
         int channels, cudaStream_t stream) {
  selective_scan<<<dim3((channels + TC - 1) / TC, batch), 1, 0, stream>>>(u, dt, a, b, c, y, batch, length, channels);
}
