// The price of an Asian call option, as the mean payoff of paths of a geometric Brownian motion.
// try: -DPATHS=1024
// try: -DPATHS=256
#include <tile2cu/tile.h>

namespace tx = tile2cu;

__tile_global__ void monte_carlo(float* __restrict__ price, int paths, int steps, float strike, float drift,
                                 float volatility, int seed) {
  const auto path = tx::arange<PATHS>(ct::bid().x * PATHS);
  auto logarithm = ct::zeros<ct::tile<float, ct::shape<PATHS>>>(), total = logarithm;
  for (int step : ct::irange(0, steps, 4)) {
    auto normals = tx::split_channels(tx::random_normal4(seed, path * steps + step));
    for (int i = 0; i < 4; ++i) {
      logarithm += drift + volatility * normals[i];
      if (step + i < steps) total += ct::exp(logarithm);
    }
  }
  auto payoff = ct::select(path < paths, ct::max(total / float(steps) - strike, 0.0f), 0.0f);
  ct::atomic_add<ct::memory_order::relaxed, ct::thread_scope::device>(price, ct::sum(payoff) / paths);
}

void run(float* price, int paths, int steps, float strike, float drift, float volatility, int seed,
         cudaStream_t stream) {
  cudaMemsetAsync(price, 0, sizeof(float), stream);
  monte_carlo<<<(paths + PATHS - 1) / PATHS, 1, 0, stream>>>(price, paths, steps, strike, drift, volatility, seed);
}
