// The sum of the elements whose mask byte is set. Each block adds STEPS tiles to the total.
#include <cuda_tile.h>

#include <cstdint>

namespace ct = cuda::tiles;

template <int Tile, int Steps>
[[cutile::hint(0, num_worker_warps_per_cta = WARPS)]]
__tile_global__ void masked_sum(const float* __restrict__ x, const uint8_t* __restrict__ mask,
                                float* __restrict__ total) {
  using Floats = ct::tile<float, ct::shape<Tile>>;
  ct::partition_view x_tiles{ct::tensor_span{ct::assume_aligned<16>(x), ct::shape<LENGTH>{}}, ct::shape<Tile>{}};
  ct::partition_view mask_tiles{ct::tensor_span{ct::assume_aligned<16>(mask), ct::shape<LENGTH>{}}, ct::shape<Tile>{}};
  int first = ct::bid().x * Steps;
  auto sums = ct::zeros<Floats>();
  for (int step : ct::irange(0, Steps)) {
    sums = sums + ct::select(mask_tiles.load(first + step) != 0, x_tiles.load(first + step), ct::zeros<Floats>());
  }
  ct::atomic_add(total, float(ct::sum<0>(sums)), ct::memory_order_relaxed_t{}, ct::thread_scope_device_t{});
}

extern "C" int run(const float* x, const uint8_t* mask, float* total, cudaStream_t stream) {
  static_assert(LENGTH % (TILE_SIZE * STEPS) == 0);
  cudaMemsetAsync(total, 0, sizeof(float), stream);
  masked_sum<TILE_SIZE, STEPS><<<LENGTH / (TILE_SIZE * STEPS), 1, 0, stream>>>(x, mask, total);
  return cudaGetLastError();
}
