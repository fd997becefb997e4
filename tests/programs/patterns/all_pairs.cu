// Tiles that are made of two smaller ones only to be reduced, along each axis.
#include <tile2cu/tile.h>

#include "pitfalls/expect.h"

namespace ct = cuda::tiles;
namespace tx = tile2cu;
using expect::Buffer;

template <int Points, int Centres, int Features>
__tile_global__ void nearest(const float* points, const float* centres, int* labels, float* totals) {
  const auto point = ct::load(points + tx::arange<Points, 0, 3>() * Features + tx::arange<Features, 2, 3>());
  const auto centre = ct::load(centres + tx::arange<Centres, 1, 3>() * Features + tx::arange<Features, 2, 3>());
  const auto distances = ct::sum<2>(ct::abs(point - centre));
  ct::store(labels + tx::arange<Points, 0, 3>(), ct::element_cast<int>(ct::min_element<1>(distances)));
  ct::store(totals + tx::arange<Centres, 1, 3>(), ct::sum<0>(distances));
}

template <int Points, int Centres, int Features>
void test() {
  const auto points = expect::integers(Points * Features, 1, 0, 99),
             centres = expect::integers(Centres * Features, 2, 0, 99);
  const Buffer<float> device_points(points), device_centres(centres), totals(Centres);
  const Buffer<int> labels(Points);
  nearest<Points, Centres, Features><<<1>>>(device_points.data(), device_centres.data(), labels.data(), totals.data());
  const auto distance = [&](int p, int c) {
    return expect::sum(0, Features,
                       [&](int f) { return std::abs(points[p * Features + f] - centres[c * Features + f]); });
  };
  const std::string name = expect::label("%d x %d x %d", Points, Centres, Features);
  expect::equal(name + ", labels", labels, 1, [&](int p, int /*column*/) {
    int best = 0;
    for (int c = 1; c < Centres; ++c) best = distance(p, c) < distance(p, best) ? c : best;
    return best;
  });
  expect::equal(name + ", totals", totals, 1,
                [&](int c, int /*column*/) { return expect::sum(0, Points, [&](int p) { return distance(p, c); }); });
}

int main() {
  test<128, 64, 1>();
  test<64, 16, 3>();
  test<16, 8, 64>();
  test<21, 10, 24>();
  return expect::finish("all pairs");
}
