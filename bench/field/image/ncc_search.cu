// The normalised cross-correlation of each 32 x 32 patch of a good image with a test image, for shifts of up to 8
// pixels. The test image has a margin of 8 pixels.
// try: -DP=32
// try: -DP=32 --hint num_worker_warps_per_cta=1
// try: -DP=32 --hint num_worker_warps_per_cta=2
#include <tile2cu/tile.h>

#include <cstdint>

namespace tx = tile2cu;

constexpr int S = 17;
using Patch = ct::shape<P, P>;
using Shifts = ct::shape<S, S>;

// The sum of each patch of the halo, without its first row and column.
__tile__ auto patch_sums(ct::tile<int, ct::shape<P + S, P + S>> halo) {
  auto integral = ct::partial_sum<0>(ct::partial_sum<1>(halo));
  auto at = [&](int y, int x) { return tx::window<Shifts>(integral, y, x); };
  return ct::element_cast<float>(at(P, P) - at(0, P) - at(P, 0) + at(0, 0));
}

__tile_global__ void ncc_search(const uint8_t* __restrict__ good, const uint8_t* __restrict__ test,
                                float* __restrict__ scores, int height, int width) {
  const int y = ct::bid().y * P, x = ct::bid().x * P;
  auto patch = ct::element_cast<int>(tx::load_at<Patch>(tx::span<const uint8_t, 2>{good, height, width}, y, x));
  const tx::span<const uint8_t, 2> search{test, height + S - 1, width + S - 1};
  auto halo = ct::element_cast<int>(tx::load_at<ct::shape<P + S, P + S>>(search, y - 1, x - 1));
  tx::shared<int, Shifts> cross;
  for (int dy = 0; dy < S; ++dy) {
    for (int dx = 0; dx < S; ++dx) cross.data()[dy * S + dx] = ct::sum(patch * tx::window<Patch>(halo, dy + 1, dx + 1));
  }
  const float a = ct::sum(patch), aa = ct::sum(patch * patch), n = P * P;
  auto b = patch_sums(halo), bb = patch_sums(halo * halo);
  auto score = (n * ct::element_cast<float>(cross.load()) - a * b) * ct::rsqrt((n * aa - a * a) * (n * bb - b * b));
  tx::store_at(tx::span<float, 4>{scores, height / P, width / P, S, S}, score, ct::bid().y, ct::bid().x, 0, 0);
}

void run(const uint8_t* good, const uint8_t* test, float* scores, int height, int width, cudaStream_t stream) {
  ncc_search<<<dim3(width / P, height / P), 1, 0, stream>>>(good, test, scores, height, width);
}
