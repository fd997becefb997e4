// The blocks of a cluster each multiply a share of k, beside a producer warp, and add up one another's sums.
#include "../products/matrices.h"

constexpr int T = 64, kShares = 4, kBand = T / kShares;

[[tile2cu::cluster(kShares)]]
__tile_global__ void shared_sum(const __half* __restrict__ a, const __half* __restrict__ b, float* __restrict__ c,
                                Size size) {
  const int rank = tx::cluster_rank(), i = int(ct::bid().x) / kShares;
  auto acc = zero_sums<T, T>();
  for (int step : ct::irange(rank, ct::ceildiv(size.k, T), kShares))
    acc = ct::mma(load_tile<T, T>(a, size.m, size.k, i, step), load_tile<T, T>(b, size.k, size.n, step, 0), acc);
  tx::shared<float, ct::shape<T, T>> share;
  share.store(acc);
  tx::cluster_sync();

  auto band = rank * kBand * T + ct::iota<ct::tile<int, ct::shape<kBand, T>>>();
  auto sum = zero_sums<kBand, T>();
  for (int other = 0; other < kShares; ++other) sum += ct::load(share.peer(other) + band);
  tx::store_at(tx::span<float, 2>{c, size.m, size.n}, sum, i * T + rank * kBand, 0);
}

int main() {
  for (const Size size : {Size{100, 56, 1288}, Size{64, 64, 72}, Size{33, 21, 301}}) {
    const Matrix<__half> a(size.m, size.k, 1), b(size.k, size.n, 2);
    const expect::Buffer<float> c(size.m * size.n);
    shared_sum<<<tiles(size.m, T) * kShares, 1>>>(a.data(), b.data(), c.data(), size);
    expect::equal(size.label("shared sum"), c, size.n, [&](int i, int j) { return dot(a, b, i, j, size.k); });
  }
  return expect::finish("cluster_products");
}
