// Solves Poisson's equation on a rectangle by the method of conjugate gradients, in one kernel. The blocks stay
// resident, each takes every so many tiles, and they meet at three barriers in each iteration.
#include <tile2cu/tile.h>

#include <algorithm>

#include "support.h"

namespace tx = tile2cu;

constexpr int TH = 16, TW = 64, MOST_BLOCKS = 1024;
using Patch = ct::shape<TH, TW>;
using Field = tx::span<float, 2>;

// Every block adds up the same numbers in the same order, so all leave the loop together.
__tile__ double sum_over_grid(double own, double* sums) {
  sums[ct::bid().x] = own;
  tx::grid_sync();
  return ct::sum(tx::load_at<ct::shape<MOST_BLOCKS>>(tx::span<double, 1>{sums, int(ct::num_blocks().x)}, 0));
}

template <class T>
__tile__ double dot(T a, T b) {
  return ct::sum(a * b);
}

// `x` starts as zero, and `residual` and `direction` as the right side. `sums` has 2 * MOST_BLOCKS elements.
__tile_global__ void solve(Field x, Field residual, Field direction, Field product, double* sums, float tolerance,
                           int* iterations) {
  const int across = ct::ceildiv(int(x.extent(1)), TW), tiles = ct::ceildiv(int(x.extent(0)), TH) * across;
  const auto for_own_tiles = [&](auto body) {
    for (int tile : ct::irange(int(ct::bid().x), tiles, int(ct::num_blocks().x)))
      body(tile / across * TH, tile % across * TW);
  };

  double own = 0;
  for_own_tiles([&](int row, int column) {
    auto r = tx::load_at<Patch>(residual, row, column);
    own += dot(r, r);
  });
  double norm = sum_over_grid(own, sums);
  const double goal = norm * tolerance * tolerance;

  const int most = int(x.extent(0) * x.extent(1));
  int count = 0;
  for (; norm > goal && count < most; ++count) {
    own = 0;
    for_own_tiles([&](int row, int column) {
      auto halo = tx::load_at<ct::shape<TH + 2, TW + 2>>(direction, row - 1, column - 1);
      auto at = [&](int dy, int dx) { return tx::window<Patch>(halo, 1 + dy, 1 + dx); };
      auto laplacian = 4 * at(0, 0) - at(-1, 0) - at(1, 0) - at(0, -1) - at(0, 1);
      tx::store_at(product, laplacian, row, column);
      own += dot(at(0, 0), laplacian);
    });
    const auto step = float(norm / sum_over_grid(own, sums + MOST_BLOCKS));

    own = 0;
    for_own_tiles([&](int row, int column) {
      auto patch = [&](Field field) { return tx::load_at<Patch>(field, row, column); };
      auto r = patch(residual) - step * patch(product);
      tx::store_at(x, patch(x) + step * patch(direction), row, column);
      tx::store_at(residual, r, row, column);
      own += dot(r, r);
    });
    const double next_norm = sum_over_grid(own, sums);

    const auto kept = float(next_norm / norm);
    for_own_tiles([&](int row, int column) {
      auto patch = [&](Field field) { return tx::load_at<Patch>(field, row, column); };
      tx::store_at(direction, patch(residual) + kept * patch(direction), row, column);
    });
    norm = next_norm;
    tx::grid_sync();
  }
  if (ct::bid().x == 0) *iterations = count;
}

int main() {
  const int height = 20, width = 70;
  const auto expected = random_values<float>(height * width);
  const auto at = [&](int y, int x) {
    return y >= 0 && y < height && x >= 0 && x < width ? expected[y * width + x] : 0;
  };
  std::vector<float> side;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x)
      side.push_back(4 * at(y, x) - at(y - 1, x) - at(y + 1, x) - at(y, x - 1) - at(y, x + 1));
  }
  DeviceArray<float> x(std::vector<float>(side.size())), residual(side), direction(side), product(side.size());
  DeviceArray<double> sums(2 * MOST_BLOCKS);
  DeviceArray<int> iterations(1);

  // A grid with a barrier must be resident, and one block for each multiprocessor always is.
  int multiprocessors = 0;
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  const int tiles = (height + TH - 1) / TH * ((width + TW - 1) / TW);
  const auto field = [&](const DeviceArray<float>& array) { return Field{array.data(), height, width}; };
  solve<<<std::min({multiprocessors, tiles, MOST_BLOCKS}), 1>>>(field(x), field(residual), field(direction),
                                                                field(product), sums.data(), 1e-6f, iterations.data());
  std::printf("%d iterations\n", iterations.read()[0]);
  return compare("conjugate_gradient", x.read(), expected, 1e-3f, 0);
}
