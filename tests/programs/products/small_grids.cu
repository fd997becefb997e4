// Grids that leave most of the GPU idle, whose tiles are shared among blocks. Every grid must give the same bits.
#include "check.h"
#include "matrices.h"

constexpr int kRows = 128, kColumns = 64;

// It has a bias, a column of each element's own, and blocks without work.
__tile_global__ void layer(const __half* __restrict__ a, const __half* __restrict__ b, const float* __restrict__ bias,
                           float* __restrict__ c, int m, int n, int k) {
  const int i = ct::bid().x;
  if (i * kRows >= m) return;
  auto sums = zero_sums<kRows, kColumns>();
  for (int step : ct::irange(0, ct::ceildiv(k, 32)))
    sums = ct::mma(load_tile<kRows, 32>(a, m, k, i, step), load_tile<32, kColumns>(b, k, n, step, 0), sums);
  sums += load_tile<1, kColumns>(bias, 1, n, 0, 0) + ct::element_cast<float>(tx::arange<kRows, 0, 2>(i * kRows));
  tiles_of<kRows, kColumns>(c, m, n).store_masked(sums, i, 0);
}

// It walks the tiles by the size of its grid, without tensor cores.
__tile_global__ void walking(const float* __restrict__ a, const float* __restrict__ b, const float* __restrict__ bias,
                             float* __restrict__ c, int m, int n, int k) {
  for (int row = ct::bid().x * kRows; row < m; row += ct::num_blocks().x * kRows) {
    auto sums = zero_sums<kRows, kColumns>();
    for (int p = 0; p < k; p += 8) {
      sums = ct::mma(tx::load_at<ct::shape<kRows, 8>>(tx::span<const float, 2>{a, m, k}, row, p),
                     tx::load_at<ct::shape<8, kColumns>>(tx::span<const float, 2>{b, k, n}, p, 0), sums);
    }
    sums += load_tile<1, kColumns>(bias, 1, n, 0, 0) + ct::element_cast<float>(tx::arange<kRows, 0, 2>(row));
    tx::store_at(tx::span<float, 2>{c, m, n}, sums, row, 0);
  }
}

template <class T>
void test(const char* name, Size size, auto launch) {
  const auto [m, n, k] = size;
  int multiprocessors = 0;
  check::cuda(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  const auto values = check::random_values<T>(m * k);
  const check::Buffer<T> a(values), skewed(values, 1);
  const auto b = check::random<T>(k * n);
  const auto bias = check::random<float>(n);
  const auto result = [&](int blocks, const T* left) {
    const check::Buffer<float> c(m * n);
    launch(blocks, left, b.data(), bias.data(), c.data(), m, n, k);
    return c.read();
  };

  const std::vector<float> whole = result(multiprocessors, a.data());
  std::vector<double> exact;
  for (int i = 0; i < m * n; ++i) {
    const int row = i / n, column = i % n;
    const double sum = expect::sum(0, k, [&](int p) { return a[row * k + p] * b[p * n + column]; });
    exact.push_back(sum + bias[column] + row);
  }
  check::close(name, whole, exact, 1e-3, 0);
  const std::vector<double> bits(whole.begin(), whole.end());
  const int fewest = tiles(m, kRows);
  check::equal("the smallest grid", result(fewest, a.data()), bits);
  check::equal("half a GPU", result(std::max(multiprocessors / 2, fewest), a.data()), bits);
  check::equal("rows that are not aligned", result(fewest, skewed.data()), bits);
}

int main() {
  for (const int m : {100, 200}) {
    test<__half>("a layer", {m, 56, 520}, [](int blocks, auto... all) { layer<<<blocks, 1>>>(all...); });
    test<float>("a walk", {m, 40, 132}, [](int blocks, auto... all) { walking<<<blocks, 1>>>(all...); });
  }
  return check::pass("small_grids");
}
