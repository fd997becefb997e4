// One step of a 5 x 5 binomial blur, on a band of an image. It knows nothing of MPI.
#include <tile2cu/tile.h>

namespace ct = cuda::tiles;
namespace tx = tile2cu;

constexpr int R = 2, TH = 16, TW = 128;

using Plane = ct::extents<int, ct::dynamic_extent, ct::dynamic_extent>;
using Source = ct::tensor_span<const float, Plane>;
using Target = ct::tensor_span<float, Plane>;

__tile__ float weight(int tap) { return tap == R ? 6 / 16.0f : tap % 2 == 1 ? 4 / 16.0f : 1 / 16.0f; }

__tile_global__ void blur_tiles(Source source, Target target, int rows_above) {
  int y = ct::bid().y * TH, x = ct::bid().x * TW;
  auto halo = tx::load_at<ct::shape<TH + 2 * R, TW + 2 * R>, tx::border::clamp>(source, rows_above + y - R, x - R);
  auto sum = ct::zeros<ct::tile<float, ct::shape<TH, TW>>>();
  for (int dy = 0; dy <= 2 * R; ++dy) {
    for (int dx = 0; dx <= 2 * R; ++dx) sum += weight(dy) * weight(dx) * tx::window<ct::shape<TH, TW>>(halo, dy, dx);
  }
  tx::store_at(target, sum, y, x);
}

// `source` has the band's rows between those of its neighbours. Where it has none, the image ends and is clamped.
void blur(Source source, Target target, int rows_above, cudaStream_t stream) {
  const dim3 grid(ct::ceildiv(target.extent(1), TW), ct::ceildiv(target.extent(0), TH));
  blur_tiles<<<grid, 1, 0, stream>>>(source, target, rows_above);
}
