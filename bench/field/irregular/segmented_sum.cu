// The sum of each segment of a vector. Segments start anywhere, and have a few hundred elements.
// try: -DTILE=512
// try: -DTILE=256 --hint num_worker_warps_per_cta=1
// try: -DTILE=1024 --hint num_worker_warps_per_cta=2 --hint stages=1
#include <tile2cu/tile.h>

namespace tx = tile2cu;

__tile_global__ void segmented_sum(const float* __restrict__ x, const int* __restrict__ offsets,
                                   float* __restrict__ sums) {
  const int segment = ct::bid().x, end = offsets[segment + 1];
  float sum = 0;
  for (int first : ct::irange(offsets[segment], end, TILE)) {
    sum += ct::sum(tx::load_at<ct::shape<TILE>>(tx::span<const float, 1>{x, end}, first));
  }
  sums[segment] = sum;
}

void run(const float* x, const int* offsets, float* sums, int segments, cudaStream_t stream) {
  segmented_sum<<<segments, 1, 0, stream>>>(x, offsets, sums);
}
