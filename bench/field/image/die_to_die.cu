// Resamples a die from a swath at a fractional offset (Catmull-Rom), and marks and counts where it differs from a good
// die.
// try: -DTH=32 -DTW=128
// try: -DTH=64 -DTW=128
// try: -DTH=32 -DTW=128 --hint persistent=true --hint warp_specialize=true
#include <tile2cu/tile.h>

#include <cstdint>

namespace tx = tile2cu;

__tile__ float cubic(float distance) {
  const float t = ct::abs(distance);
  return t < 1 ? (1.5f * t - 2.5f) * t * t + 1 : ((-0.5f * t + 2.5f) * t - 4) * t + 2;
}

__tile_global__ void die_to_die(tx::span<const uint16_t, 2> swath, tx::span<const uint16_t, 2> good, float top,
                                float left, float threshold, tx::span<uint8_t, 2> mask, int* __restrict__ count) {
  using Tile = ct::shape<TH, TW>;
  const int y = ct::bid().y * TH, x = ct::bid().x * TW;
  const float row = ct::floor(top), column = ct::floor(left);
  auto halo =
      ct::element_cast<float>(tx::load_at<ct::shape<TH + 3, TW + 3>>(swath, y + int(row) - 1, x + int(column) - 1));
  auto rows = ct::zeros<ct::tile<float, ct::shape<TH + 3, TW>>>();
  for (int i = 0; i < 4; ++i) rows += cubic(left - column + 1 - i) * tx::window<ct::shape<TH + 3, TW>>(halo, 0, i);
  auto difference = -ct::element_cast<float>(tx::load_at<Tile>(good, y, x));
  for (int i = 0; i < 4; ++i) difference += cubic(top - row + 1 - i) * tx::window<Tile>(rows, i, 0);
  auto is_defect = ct::abs(difference) > threshold && tx::inside<Tile>(good, y, x);
  tx::store_at(mask, ct::element_cast<uint8_t>(is_defect), y, x);
  ct::atomic_add<ct::memory_order::relaxed, ct::thread_scope::device>(count, ct::sum(ct::element_cast<int>(is_defect)));
}

void run(const uint16_t* swath, int swath_height, int swath_width, const uint16_t* good, int height, int width,
         float top, float left, float threshold, uint8_t* mask, int* count, cudaStream_t stream) {
  cudaMemsetAsync(count, 0, sizeof(int), stream);
  die_to_die<<<dim3((width + TW - 1) / TW, (height + TH - 1) / TH), 1, 0, stream>>>(
      {swath, swath_height, swath_width}, {good, height, width}, top, left, threshold, {mask, height, width}, count);
}
