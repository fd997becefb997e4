// How many of the iterates z1 = c, z2, ... have |z| <= 2. Each pixel has a loop of its own length.
#include <tile2cu/tile.h>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

struct Orbit {
  float re, im;

  __device__ void step(float c_re, float c_im) { *this = {fmaf(re, re, fmaf(-im, im, c_re)), fmaf(re + re, im, c_im)}; }
  __device__ bool is_inside() const { return fmaf(re, re, im * im) <= 4; }
};

// No orbit comes back, so one test does for a burst of steps; the burst in which it leaves is taken again step by step.
__device__ int escape_time(float c_re, float c_im) {
  Orbit z{c_re, c_im};
  int steps = 0;
#pragma unroll 1
  for (; steps + BURST <= LIMIT; steps += BURST) {
    Orbit later = z;
    for (int i = 0; i < BURST; ++i) later.step(c_re, c_im);
    if (!later.is_inside()) break;
    z = later;
  }
#pragma unroll 1
  for (; steps < LIMIT && z.is_inside(); ++steps) z.step(c_re, c_im);
  return steps;
}

template <int TH, int TW>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS)]]
__tile_global__ void mandelbrot(const float* __restrict__ reals, const float* __restrict__ imaginaries,
                                int* __restrict__ out) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto c_re = ct::load(reals + tx::arange<TW, 1, 2>(x));
  auto c_im = ct::load(imaginaries + tx::arange<TH, 0, 2>(y));
  ct::partition_view tiles{ct::tensor_span{out, ct::shape<SIDE, SIDE>{}}, ct::shape<TH, TW>{}};
  tiles.store(tx::map(escape_time, c_re, c_im), ct::bid().y, ct::bid().x);
}

extern "C" int run(const float* reals, const float* imaginaries, int* out, cudaStream_t stream) {
  static_assert(SIDE % TILE_H == 0 && SIDE % TILE_W == 0);
  mandelbrot<TILE_H, TILE_W><<<dim3(SIDE / TILE_W, SIDE / TILE_H), 1, 0, stream>>>(reals, imaginaries, out);
  return cudaGetLastError();
}
